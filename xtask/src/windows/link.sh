#!/bin/sh
# Links for Rust's Microsoft target without Microsoft's libraries. MinGW's lie beside this script.
here=$(dirname "$0")
case " $* " in
*" /DLL "*) start=dllcrt2.o ;;
*) start=crt2.o ;;
esac
exec rust-lld "$@" -lldmingw "/libpath:$here" "$here/$start" "$here/stubs.o" \
    /alternatename:__image_base__=__ImageBase /alternatename:_DllMainCRTStartup=DllMainCRTStartup \
    mingw32.lib mingwex.lib gcc.lib msvcrt.lib ucrtbase.lib
