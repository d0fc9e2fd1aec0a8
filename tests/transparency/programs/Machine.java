/** Threads, a child, and the faults by which HotSpot finds null pointers and overflows. */
public class Machine {
    static int length(int[] array) {
        return array.length;
    }

    static int recurse(int depth) {
        return recurse(depth + 1) + 1;
    }

    static void work() {
        int nulls = 0;
        for (int i = 0; i < 300_000; i++) {
            try {
                length(i % 10_000 == 0 ? null : new int[i % 16]);
            } catch (NullPointerException exception) {
                nulls++;
            }
        }
        try {
            recurse(0);
        } catch (StackOverflowError error) {
            System.out.println(nulls + " nulls and an overflow");
        }
    }

    public static void main(String[] arguments) throws Exception {
        Thread thread = new Thread(Machine::work);
        thread.start();
        work();
        thread.join();
        System.gc();
        System.out.println(new java.util.TreeMap<>(System.getenv()));
        System.exit(new ProcessBuilder("sh", "-c", "exit 6").inheritIO().start().waitFor());
    }
}
