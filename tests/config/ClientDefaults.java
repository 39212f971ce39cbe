import java.util.*;
import org.apache.kafka.clients.admin.AdminClientConfig;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.common.config.ConfigDef;

/** Prints each setting of Kafka's Java clients that has a default, as a line of a properties file. */
public class ClientDefaults {
    public static void main(String[] arguments) {
        for (var client : List.of(ProducerConfig.configDef(), ConsumerConfig.configDef(), AdminClientConfig.configDef()))
            for (var key : client.configKeys().values())
                if (key.hasDefault() && key.defaultValue != null && !key.internalConfig)
                    System.out.println(key.name + "=" + ConfigDef.convertToString(key.defaultValue, key.type));
    }
}
