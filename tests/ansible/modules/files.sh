# shellcheck shell=sh disable=SC2164 # `prepare` runs with `set -e`
prepare() {
    install_packages python3 curl git rsync unzip
    mkdir -p /srv/t/old/in /srv/t/unpacked /srv/t/site/stale /srv/t/part /srv/www/app-1/doc /srv/repo
    cd /srv/t
    touch old/in/f plain was-file site/stale/f
    ln -s plain gone
    printf '#Port 22\nPort 22\nPort 23\nhttp {\n  a 1.5;\n}\nhttp {\n}\nOPTS="x"\ndrop 1\ndrop 2\nlast' >lines
    printf 'k=1\n[a]\nk=1\n[b]\nk=1\n# BEGIN old\nx\n# END old\n' | tee blocks >replaced
    printf 'top=1\n[PHP]\n;date.timezone =\nsize=1\nsame=1\next = a\next = b\n\n; note\n[old]\nx = 1\n[more]\ngone = 1\n' >php.ini
    echo stale | tee forced >kept
    cd /srv/www
    echo program >app-1/run
    echo words >app-1/doc/README
    tar --sort=name --mtime=@0 -czf app.tar.gz app-1
    echo served >data.txt
    sha256sum app.tar.gz data.txt >SUMS
    serve /srv/www
    cd /srv/repo
    git init -qb main
    export GIT_AUTHOR_DATE='@0 +0000' GIT_COMMITTER_DATE='@0 +0000'
    for version in v1 v2; do
        echo $version >version
        git add .
        git -c user.name=a -c user.email=a@example.org commit -qm $version
        git tag $version
    done
}

state() {
    show /srv/t
    stat -c 'names of hard: %h' /srv/t/hard
}
