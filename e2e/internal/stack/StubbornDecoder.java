import java.io.File;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Semaphore;
import org.apache.pinot.plugin.inputformat.json.JSONMessageDecoder;
import org.apache.pinot.spi.data.readers.GenericRow;

/**
 * Pinot's JSON decoder. The first thread that finds a file TOPIC.hang-for-good in the server's
 * fault folder deletes it, and then waits for ever. It ignores interrupts, as one in a deadlock does.
 */
public final class StubbornDecoder extends JSONMessageDecoder {
  private File _fault;

  @Override
  public void init(Map<String, String> props, Set<String> fields, String topic) throws Exception {
    _fault = new File(System.getProperty("faults.dir"), topic + ".hang-for-good");
    super.init(props, fields, topic);
  }

  @Override
  public GenericRow decode(byte[] payload, int offset, int length, GenericRow row) {
    if (_fault.delete()) {
      new Semaphore(0).acquireUninterruptibly();
    }
    return super.decode(payload, offset, length, row);
  }
}
