import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.io.PrintStream;
import java.lang.management.ManagementFactory;

/** Keeps one JVM warm: runs each tab-separated command line from standard input, and prints its thread's CPU nanoseconds. */
public class Warm {
    public static void main(String[] arguments) throws Exception {
        var main = Class.forName(arguments[0]).getMethod("main", String[].class);
        var results = System.out;
        System.setOut(new PrintStream(OutputStream.nullOutputStream()));
        var commands = new BufferedReader(new InputStreamReader(System.in));
        var clock = ManagementFactory.getThreadMXBean();
        for (String line; (line = commands.readLine()) != null; ) {
            long start = clock.getCurrentThreadCpuTime();
            main.invoke(null, (Object) line.split("\t"));
            results.println(clock.getCurrentThreadCpuTime() - start);
        }
    }
}
