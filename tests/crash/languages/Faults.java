/* Takes many SIGSEGVs that the JVM recovers from. With an argument, it ends by one that it does not. */
public class Faults {
    static int depth(int n) {
        return depth(n + 1) + 1;
    }

    static int length(int[] array) {
        return array.length;
    }

    public static void main(String[] arguments) throws Exception {
        if (System.getenv("PLUGIN") != null)
            System.load(System.getenv("PLUGIN"));
        int caught = 0;
        int[] array = new int[1];
        for (int i = 1; i <= 200000; i++) {
            try {
                length(i % 20000 == 0 ? null : array);
                if (i % 50000 == 1)
                    depth(0);
            } catch (NullPointerException | StackOverflowError expected) {
                caught++;
            }
        }
        if (arguments.length > 0) {
            var field = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
            field.setAccessible(true);
            ((sun.misc.Unsafe) field.get(null)).putLong(16, 1);
        }
        System.out.println(caught == 14 ? "survived" : "caught " + caught);
    }
}
