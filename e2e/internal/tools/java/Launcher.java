import java.io.FileReader;
import java.io.Reader;
import java.util.HashMap;
import java.util.Map;
import java.util.Properties;
import org.apache.pinot.spi.env.PinotConfiguration;
import org.apache.pinot.spi.services.ServiceStartable;

/** Starts one Pinot component from a properties file: {@code Launcher STARTER_CLASS FILE}. */
public final class Launcher {
  public static void main(String[] args) {
    try {
      SlowBuilds.install();
      Properties file = new Properties();
      try (Reader reader = new FileReader(args[1])) {
        file.load(reader);
      }
      Map<String, Object> settings = new HashMap<>();
      file.forEach((key, value) -> settings.put((String) key, value));
      ServiceStartable service = (ServiceStartable) Class.forName(args[0]).getConstructor().newInstance();
      service.init(new PinotConfiguration(settings));
      service.start();
      Runtime.getRuntime().addShutdownHook(new Thread(service::stop));
      Thread.currentThread().join();
    } catch (Throwable failure) {
      // Pinot's own threads would keep a half-started JVM alive.
      failure.printStackTrace();
      Runtime.getRuntime().halt(1);
    }
  }
}
