import java.time.Duration;
import java.util.*;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.*;
import org.apache.kafka.streams.kstream.*;

/**
 * Joins each payment to the orders of its key that are at most 400 ms from it, and drops records that come late.
 * Arguments: the brokers, a folder for state, and topic prefixes. It prints "running", and runs until its input ends.
 */
public class WindowedJoin {
    public static void main(String[] arguments) throws Exception {
        var builder = new StreamsBuilder();
        var windows = JoinWindows.ofTimeDifferenceAndGrace(Duration.ofMillis(400), Duration.ofMillis(1500));
        for (String prefix : List.of(arguments).subList(2, arguments.length)) {
            KStream<String, String> orders = builder.stream(prefix + "orders"), payments = builder.stream(prefix + "payments");
            orders.join(payments, (order, payment) -> order + " " + payment, windows).to(prefix + "joined");
        }
        var settings = new Properties();
        String text = Serdes.StringSerde.class.getName();
        settings.putAll(Map.of("application.id", "windowed", "bootstrap.servers", arguments[0], "state.dir", arguments[1],
            "default.key.serde", text, "default.value.serde", text, "default.dsl.store", "in_memory"));
        try (var streams = new KafkaStreams(builder.build(), settings)) {
            streams.start();
            while (streams.state() != KafkaStreams.State.RUNNING) {
                if (streams.state() == KafkaStreams.State.ERROR) System.exit(1);
                Thread.sleep(100);
            }
            System.out.println("running");
            System.in.read();
        }
    }
}
