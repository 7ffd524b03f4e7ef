package example;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.Timestamp;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.Reader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Properties;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicBoolean;
import mirepoix.v1.Observation;
import mirepoix.v1.Reading;
import mirepoix.v1.Readings;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** Publishes each line of standard input to Mirepoix, as an observation of one kitchen. */
public final class Gateway {
  private final Producer<String, byte[]> producer;
  private final String topic;
  private final String kitchen;
  private final AtomicBoolean failed = new AtomicBoolean();

  private Gateway(Producer<String, byte[]> producer, String topic, String kitchen) {
    this.producer = producer;
    this.topic = topic;
    this.kitchen = kitchen;
  }

  public static void main(String[] arguments) throws IOException {
    if (arguments.length != 3) {
      System.err.println("usage: java -jar gateway.jar PRODUCER_PROPERTIES TOPIC KITCHEN");
      System.exit(2);
    }
    Properties settings = new Properties();
    try (Reader file = Files.newBufferedReader(Path.of(arguments[0]))) {
      settings.load(file);
    }
    // By default the producer retries, keeps order, and waits for every replica.
    var producer = new KafkaProducer<>(settings, new StringSerializer(), new ByteArraySerializer());
    // Closing sends what is buffered, so Ctrl+C loses nothing.
    Runtime.getRuntime().addShutdownHook(new Thread(producer::close));

    Gateway gateway = new Gateway(producer, arguments[1], arguments[2]);
    new BufferedReader(new InputStreamReader(System.in, UTF_8))
        .lines()
        .filter(line -> !line.isBlank())
        .forEach(gateway::publish);
    producer.flush();
    System.exit(gateway.failed.get() ? 1 : 0);
  }

  private void publish(String line) {
    Reading reading;
    try {
      reading = ReadingParser.parse(line);
    } catch (IllegalArgumentException error) {
      // One broken sensor must not silence the others.
      report(line, error);
      return;
    }
    // The key keeps a kitchen's readings in order.
    var message = new ProducerRecord<>(topic, kitchen, observationOf(reading).toByteArray());
    producer.send(
        message,
        (position, error) -> {
          if (error != null) {
            report(line, error);
          }
        });
  }

  private Observation observationOf(Reading reading) {
    Instant now = Instant.now();
    return Observation.newBuilder()
        // With an id, a message that is delivered twice counts once.
        .setId(UUID.randomUUID().toString())
        .setKitchen(kitchen)
        .setSource("java-gateway")
        // With a time, readings that waited out an outage keep their spacing.
        .setSourceTime(
            Timestamp.newBuilder().setSeconds(now.getEpochSecond()).setNanos(now.getNano()))
        .setReadings(Readings.newBuilder().addReadings(reading))
        .build();
  }

  private void report(String line, Exception error) {
    failed.set(true);
    System.err.println("not sent: " + line + ": " + error.getMessage());
  }
}
