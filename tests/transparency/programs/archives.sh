mkdir in out
seq 150000 >in/numbers
seq 1000 >in/few
tar --sort=name --mtime=@0 -I 'xz -1 -T2 --block-size=200k' -cf in.tar.xz in
sha256sum in.tar.xz
tar -C out -xvJf in.tar.xz && diff -r in out/in
gzip -n <in/numbers | head -c 5000 | gzip -d | wc -l
