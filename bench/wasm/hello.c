#include <stdio.h>

int main(int argc, char **argv)
{
    printf("%s has %d arguments, and half of that is %.1f\n", *argv, argc, argc / 2.0);
    return 0;
}
