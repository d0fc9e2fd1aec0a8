export GIT_CONFIG_NOSYSTEM=1 HOME=.
export GIT_AUTHOR_NAME=a GIT_AUTHOR_EMAIL=a GIT_AUTHOR_DATE='1700000000 +0000'
export GIT_COMMITTER_NAME=a GIT_COMMITTER_EMAIL=a GIT_COMMITTER_DATE='1700000000 +0000'
git init -q -b main first && cd first || exit
for count in 20000 30000; do
    seq $count >numbers
    git add numbers && git commit -m "Count to $count"
done
git gc -q && git grep -c 77
git clone -q --no-local . ../second && git -C ../second log --stat
git -c 'alias.fail=!exit 7' fail
