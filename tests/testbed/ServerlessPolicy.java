import java.io.File;
import java.util.*;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.*;

/** The limits that MSK Serverless puts on a topic's configs. */
public class ServerlessPolicy implements CreateTopicPolicy, AlterConfigPolicy {
    static final Set<String> ALLOWED = Set.of("cleanup.policy", "compression.type", "max.message.bytes",
        "message.timestamp.difference.max.ms", "message.timestamp.type", "retention.bytes", "retention.ms");
    String data;

    public void validate(CreateTopicPolicy.RequestMetadata request) {
        if (!request.topic().startsWith("__")) check(request.configs());
    }

    public void validate(AlterConfigPolicy.RequestMetadata request) {
        String topic = request.resource().name();
        if (!new File(data, topic + "-0").exists()) return; // the controller also asks about a topic that it is creating
        if (request.configs().containsKey("cleanup.policy")) throw new PolicyViolationException("cleanup.policy is fixed");
        check(request.configs());
    }

    static void check(Map<String, String> configs) {
        if (!ALLOWED.containsAll(configs.keySet())) throw new PolicyViolationException("a config is not allowed");
        if (configs.get("max.message.bytes") != null && Long.parseLong(configs.get("max.message.bytes")) > 8 << 20)
            throw new PolicyViolationException("max.message.bytes is at most 8 MiB");
    }

    public void configure(Map<String, ?> configs) {
        data = (String) configs.get("log.dirs");
    }

    public void close() {}
}
