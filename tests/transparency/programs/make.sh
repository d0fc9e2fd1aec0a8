# The job server passes descriptors down, and the objects show whether the compiler did the same.
printf 'int one(void) { return 1; }\n' >one.c
printf '#include <stdio.h>\nint one(void);\nint main(void) { printf("%%d\\n", one()); }\n' >main.c
printf 'int broken(void) { return missing; }\n' >broken.c
printf 'all:\n\t$(MAKE) main\nmain: main.o one.o\n' >Makefile
make -s -j3 CC=gcc CFLAGS=-O2 && ./main && sha256sum main
make CC=gcc broken.o
