# Traps, jobs, descriptors and limits, in whichever shell runs this.
trap 'echo got USR1' USR1
trap '' PIPE
kill -USR1 $$
i=0
while [ $i -lt 20000 ]; do i=$((i + 1)); done
exec 3>three 9>nine
echo written >&3
(trap - PIPE; cat three; exit 3)
echo "subshell $?"
{ # The shell's own notice of the job's end has its ID.
    sleep 30 &
    kill -KILL $!
    wait $!
    echo "job $?"
} 2>/dev/null
trap
ulimit -n
ulimit -s
umask
ls /proc/self/fd
export -p
exit 5
