// Threads, compiled code, collection, caught faults and a child process.
public class Busy {
    static int overflow(int depth) {
        return overflow(depth + 1) + 1;
    }

    public static void main(String[] arguments) throws Exception {
        System.out.println(java.util.stream.IntStream.range(0, 3000000).parallel()
            .mapToLong(i -> Integer.toString(i).hashCode()).sum());
        try {
            overflow(0);
        } catch (StackOverflowError error) {
            System.out.println("overflowed");
        }
        System.out.println(new ProcessBuilder("sh", "-c", "exit 3").start().waitFor());
    }
}
