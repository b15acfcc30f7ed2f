import io.debezium.connector.jdbc.JdbcSinkConnectorTask;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.common.functions.util.ListCollector;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.formats.common.TimestampFormat;
import org.apache.flink.formats.json.debezium.DebeziumJsonDeserializationSchema;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeParser;
import org.apache.flink.table.types.utils.TypeConversions;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.connect.json.JsonConverter;
import org.apache.kafka.connect.sink.SinkRecord;

/**
 * Feeds a topic to other projects' readers.
 *
 * <pre>
 * Clients.java jdbc  BROKER TOPIC JDBC_URL USER PASSWORD   applies it to the table "replica"
 * Clients.java flink BROKER TOPIC ROW_TYPE                 prints each row: its kind and its values in hex
 * </pre>
 */
public class Clients {
  public static void main(String[] args) throws Exception {
    var records = read(args[1], args[2]);
    if (args[0].equals("jdbc")) {
      jdbc(records, args[3], args[4], args[5]);
    } else {
      flink(records, args[3]);
    }
    System.exit(0);
  }

  static List<ConsumerRecord<byte[], byte[]>> read(String broker, String topic) {
    Map<String, Object> config = Map.of("bootstrap.servers", broker, "isolation.level", "read_committed", "fetch.max.wait.ms", 20);
    try (var consumer = new KafkaConsumer<>(config, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
      var partitions = consumer.partitionsFor(topic).stream().map(p -> new TopicPartition(topic, p.partition())).toList();
      consumer.assign(partitions);
      consumer.seekToBeginning(partitions);
      var ends = consumer.endOffsets(partitions);
      var records = new ArrayList<ConsumerRecord<byte[], byte[]>>();
      while (partitions.stream().anyMatch(p -> consumer.position(p) < ends.get(p))) {
        consumer.poll(Duration.ofMillis(100)).forEach(records::add);
      }
      return records;
    }
  }

  static void jdbc(List<ConsumerRecord<byte[], byte[]>> records, String url, String user, String password) {
    JsonConverter keys = new JsonConverter(), values = new JsonConverter();
    keys.configure(Map.of(), true);
    values.configure(Map.of(), false);
    var config = new HashMap<>(Map.of(
        "insert.mode", "upsert", "primary.key.mode", "record_key", "delete.enabled", "true", "truncate.enabled", "true",
        "schema.evolution", "basic", "quote.identifiers", "true", "collection.name.format", "replica"));
    config.putAll(Map.of("name", "test", "connection.url", url, "connection.username", user, "connection.password", password));
    var task = new JdbcSinkConnectorTask();
    task.start(config);
    for (var r : records) {
      var key = keys.toConnectData(r.topic(), r.key());
      var value = values.toConnectData(r.topic(), r.value());
      task.put(List.of(new SinkRecord(r.topic(), r.partition(), key.schema(), key.value(), value.schema(), value.value(), r.offset())));
    }
    task.put(List.of()); // the task throws a failure at the next call
    task.stop();
  }

  static void flink(List<ConsumerRecord<byte[], byte[]>> records, String rowType) throws Exception {
    var type = (RowType) LogicalTypeParser.parse(rowType, Clients.class.getClassLoader());
    var format = new DebeziumJsonDeserializationSchema(
        TypeConversions.fromLogicalToDataType(type), List.of(), TypeInformation.of(RowData.class), false,
        false, TimestampFormat.ISO_8601);
    format.open(null);
    var rows = new ArrayList<RowData>();
    for (var r : records) {
      format.deserialize(r.value(), new ListCollector<>(rows));
    }
    for (var row : rows) {
      var line = new StringBuilder(row.getRowKind().shortString());
      for (int i = 0; i < type.getFieldCount(); i++) {
        Object value = RowData.createFieldGetter(type.getTypeAt(i), i).getFieldOrNull(row);
        byte[] bytes = value instanceof byte[] b ? b : String.valueOf(value).getBytes("UTF-8");
        line.append(',').append(value == null ? "null" : HexFormat.of().formatHex(bytes));
      }
      System.out.println(line);
    }
  }
}
