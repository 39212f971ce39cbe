import com.google.protobuf.DescriptorProtos.FileDescriptorProto;
import com.google.protobuf.Descriptors.FileDescriptor;
import com.google.protobuf.DynamicMessage;
import com.google.protobuf.Message;
import java.io.*;
import java.util.*;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.io.DecoderFactory;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.apache.kafka.common.serialization.*;
import org.json.*;

/** Runs a vendor's own serializer or deserializer: one JSON request to a line, one reply to a line. Bytes are hex. */
public class Serializers {
    static final HexFormat HEX = HexFormat.of();
    static final String GLUE_JSON = "com.amazonaws.services.schemaregistry.serializers.json.JsonDataWithSchema";
    static final Map<String, Object> configured = new HashMap<>();

    public static void main(String[] arguments) throws Exception {
        var replies = System.out;
        System.setOut(System.err);
        var requests = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = requests.readLine()) != null; ) {
            try {
                replies.println(answer(new JSONObject(line)));
            } catch (Throwable error) {
                var trace = new StringWriter();
                error.printStackTrace(new PrintWriter(trace));
                replies.println(new JSONObject().put("error", trace.toString()));
            }
        }
    }

    @SuppressWarnings("unchecked")
    static JSONObject answer(JSONObject request) throws Exception {
        var settings = request.getJSONObject("settings").toMap();
        boolean isKey = request.getBoolean("is_key");
        String topic = request.getString("topic"), name = request.getString("class") + settings + isKey + topic;
        if (!configured.containsKey(name)) {
            Object made = Class.forName(request.getString("class")).getConstructor().newInstance();
            if (made instanceof Serializer<?> serializer) serializer.configure(settings, isKey);
            else ((Deserializer<?>) made).configure(settings, isKey);
            configured.put(name, made);
        }
        var headers = new RecordHeaders();
        for (Object pair : request.getJSONArray("headers"))
            headers.add(((JSONArray) pair).getString(0), HEX.parseHex(((JSONArray) pair).getString(1)));
        byte[] bytes = HEX.parseHex(request.getString("bytes"));
        if (configured.get(name) instanceof Deserializer<?> reader) return described(reader.deserialize(topic, headers, bytes));
        bytes = ((Serializer<Object>) configured.get(name)).serialize(topic, headers, objectOf(request, bytes));
        var added = new JSONArray();
        headers.forEach(header -> added.put(List.of(header.key(), HEX.formatHex(header.value()))));
        return new JSONObject().put("bytes", HEX.formatHex(bytes)).put("headers", added);
    }

    static Object objectOf(JSONObject request, byte[] body) throws Exception {
        String schema = request.getString("schema");
        switch (request.getString("kind")) {
            case "AVRO":
                var reader = new GenericDatumReader<Object>(new Schema.Parser().parse(schema));
                return reader.read(null, DecoderFactory.get().binaryDecoder(body, null));
            case "PROTOBUF":
                var file = FileDescriptor.buildFrom(FileDescriptorProto.parseFrom(HEX.parseHex(schema)), new FileDescriptor[0]);
                return DynamicMessage.parseFrom(file.findMessageTypeByName(request.getString("message")), body);
            default:
                if (!request.getString("class").contains("Glue")) return new JSONObject(new String(body)).toMap();
                var builder = Class.forName(GLUE_JSON).getMethod("builder", String.class, String.class).invoke(null, schema, new String(body));
                return builder.getClass().getMethod("build").invoke(builder);
        }
    }

    static JSONObject described(Object value) throws Exception {
        if (value instanceof Message message)
            return new JSONObject().put("message", message.getDescriptorForType().getFullName()).put("bytes", HEX.formatHex(message.toByteArray()));
        Object text = value.getClass().getName().equals(GLUE_JSON) ? value.getClass().getMethod("getPayload").invoke(value) : value;
        return new JSONObject().put("json", text.toString());
    }
}
