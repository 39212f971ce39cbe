import java.io.ByteArrayOutputStream;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.*;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.apache.avro.Schema;
import org.apache.avro.generic.*;
import org.apache.avro.io.*;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.*;

/** The Java program that a user would write. Usage: SOURCE_TOPIC TARGET_TOPIC SCHEMA PATH=ACTION... */
public class Mask {
    public static void main(String[] args) throws Exception {
        Schema schema = new Schema.Parser().parse(args[2]);
        var reader = new GenericDatumReader<GenericRecord>(schema);
        var writer = new GenericDatumWriter<GenericRecord>(schema);
        var rules = Arrays.stream(args).skip(3).map(rule -> rule.split("[.=]")).toList();
        Mac mac = Mac.getInstance("HmacSHA256");
        mac.init(new SecretKeySpec(System.getenv("KCLONE_SECRET").getBytes(StandardCharsets.UTF_8), "HmacSHA256"));
        Map<String, Object> reading = Map.of(
            "bootstrap.servers", System.getenv("KCLONE_SOURCE"), "isolation.level", "read_committed",
            "fetch.max.bytes", 8 << 20, "fetch.max.wait.ms", 20);
        Map<String, Object> writing = Map.of(
            "bootstrap.servers", System.getenv("KCLONE_TARGET"), "linger.ms", 20, "compression.type", "lz4",
            "batch.size", 943_629, "buffer.memory", 64L << 20);
        try (var consumer = new KafkaConsumer<>(reading, new ByteArrayDeserializer(), new ByteArrayDeserializer());
             var producer = new KafkaProducer<>(writing, new ByteArraySerializer(), new ByteArraySerializer())) {
            var partitions = consumer.partitionsFor(args[0]).stream()
                .map(info -> new TopicPartition(args[0], info.partition())).toList();
            consumer.assign(partitions);
            consumer.seekToBeginning(partitions);
            long left = consumer.endOffsets(partitions).values().stream().mapToLong(end -> end).sum();
            var out = new ByteArrayOutputStream();
            BinaryDecoder decoder = null;
            BinaryEncoder encoder = null;
            while (left > 0) {
                for (var message : consumer.poll(Duration.ofMillis(20))) {
                    decoder = DecoderFactory.get().binaryDecoder(message.value(), 5, message.value().length - 5, decoder);
                    GenericRecord value = reader.read(null, decoder);
                    for (String[] rule : rules) {
                        var holder = rule.length == 3 ? (GenericRecord) value.get(rule[0]) : value;
                        String field = rule[rule.length - 2];
                        byte[] text = holder.get(field).toString().getBytes(StandardCharsets.UTF_8);
                        boolean redacts = rule[rule.length - 1].equals("redact");
                        holder.put(field, redacts ? "***" : HexFormat.of().formatHex(mac.doFinal(text), 0, 8));
                    }
                    out.reset();
                    out.write(message.value(), 0, 5);
                    encoder = EncoderFactory.get().binaryEncoder(out, encoder);
                    writer.write(value, encoder);
                    encoder.flush();
                    producer.send(new ProducerRecord<>(
                        args[1], message.partition(), message.timestamp(), message.key(), out.toByteArray(), message.headers()));
                    left--;
                }
            }
        }
    }
}
