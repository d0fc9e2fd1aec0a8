/** Spends its time in compiled code, in the collector, and in faults that the JVM handles. */
public class Busy {
    static int measure(String text) {
        try {
            return text.length();
        } catch (NullPointerException expected) {
            return 0;
        }
    }

    static long count() {
        long total = 0;
        for (int i = 0; i < 10_000_000; i++) {
            total += measure(i % 1_000_000 == 999_999 ? null : Integer.toString(i));
        }
        return total;
    }

    public static void main(String[] arguments) {
        System.out.println(ProcessHandle.current().pid() + " " + count());
    }
}
