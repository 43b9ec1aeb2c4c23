// Threads, compiled code, collection, caught faults and a child process. The argument is how often.
public class Busy {
    int value = 1;

    static int overflow(int depth) {
        return overflow(depth + 1) + 1;
    }

    // Once this is compiled, a null is found by the SIGSEGV that it causes.
    static int countNulls(Busy[] items) {
        int nulls = 0;
        for (Busy item : items) {
            try {
                nulls += item.value - 1;
            } catch (NullPointerException error) {
                nulls++;
            }
        }
        return nulls;
    }

    static void round() throws Exception {
        System.out.println(java.util.stream.IntStream.range(0, 3000000).parallel()
            .mapToLong(i -> Integer.toString(i).hashCode()).sum());

        Busy[] items = new Busy[1000];
        java.util.Arrays.setAll(items, i -> new Busy());
        int nulls = 0;
        for (int i = 0; i < 10000; i++) {
            items[0] = i % 5000 == 4999 ? null : items[1];
            nulls += countNulls(items);
        }
        System.out.println(nulls);

        Thread deep = new Thread(() -> {
            try {
                overflow(0);
            } catch (StackOverflowError error) {
                System.out.println("overflowed");
            }
        });
        deep.start();
        System.gc();
        deep.join();
        System.out.println(new ProcessBuilder("sh", "-c", "exit 3").start().waitFor());
    }

    public static void main(String[] arguments) throws Exception {
        for (int i = arguments.length > 0 ? Integer.parseInt(arguments[0]) : 1; i > 0; i--)
            round();
    }
}
