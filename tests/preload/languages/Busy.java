/** Spends its time in compiled code, in the collector, and in faults that the JVM handles. */
public class Busy {
    static int measure(String text) {
        try {
            return text.length();
        } catch (NullPointerException expected) {
            return 0;
        }
    }

    public static void main(String[] arguments) {
        long total = 0;
        for (int i = 0; i < 10_000_000; i++) {
            total += measure(i % 1_000_000 == 999_999 ? null : Integer.toString(i));
        }
        System.out.println(total);
    }
}
