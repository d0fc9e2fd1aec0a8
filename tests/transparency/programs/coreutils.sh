env | sort
env -i ONLY=this env
env LD_PRELOAD=libm.so.6 printenv LD_PRELOAD
env --block-signal=SEGV,USR1 --ignore-signal=INT,BUS env --list-signal-handling true
seq 200000 | sort -R --parallel=2 -S 1M -T . | sort -n | sha256sum
seq 40 | xargs -n 5 -P 4 touch
ls -C
yes | head -n 2
timeout 0.1 sh -c 'while :; do :; done'
echo "timeout $?"
timeout -s ABRT --preserve-status 0.1 sleep 30
echo "aborted $?"
nice -n 3 nohup nice </dev/null
seq 3 | stdbuf -oL tr 1-3 a-c
flock held sh -c 'flock -n held true; echo "lock $?"'
dd if=/dev/zero bs=64k count=200 status=none | cksum
