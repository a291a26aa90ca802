#!/usr/bin/ksh
# The general tools, each with only the options that POSIX gives it. Linked under each name.
tool=${0##*/}
case $tool in
awk) options=F:f:v: ;;
cat) options=u ;;
date) options=u ;;
env) options=i ;;
grep) options=EFce:f:ilnqsvx ;;
id) options=Ggnru ;;
mkdir) options=m:p ;;
mv) options=fi ;;
rm) options=fiRr ;;
rmdir) options=p ;;
sed) options=e:f:n ;;
tr) options=Ccds ;;
wc) options=clmw ;;
*) options= ;;
esac
while getopts ":$options" option; do
    [[ $option == '?' ]] || continue
    print -r -- "$tool $*" >> /var/aix/not-posix
    print -u2 "$tool: Not a recognized flag: $OPTARG"
    exit 2
done
exec "/opt/real/${tool/#awk/mawk}" "$@"
