# Perl's handlers, masks, alarms and children.
use strict;
use POSIX;

$| = 1;
print join(" ", grep { defined $SIG{$_} } sort keys %SIG), "\n";
eval { local $SIG{ALRM} = sub { die "alarm\n" }; alarm 1; my $i = 0; $i++ while 1 };
print $@;

my $faults = POSIX::SigSet->new(SIGSEGV, SIGBUS);
$SIG{SEGV} = sub { print "got SEGV\n" };
sigprocmask(SIG_BLOCK, $faults);
kill SEGV => $$;
my $pending = POSIX::SigSet->new;
sigpending($pending);
print "pending: ", $pending->ismember(SIGSEGV), "\n";
sigprocmask(SIG_UNBLOCK, $faults);

my $child = fork // die;
if ($child == 0) { $SIG{TERM} = "DEFAULT"; kill TERM => $$; sleep 30 }
waitpid $child, 0;
print "child: $?\n", `echo from a shell`;
open my $file, "<", $0 or die;
print "descriptor ", fileno $file, "\n";
exec "sh", "-c", "exit 9";
