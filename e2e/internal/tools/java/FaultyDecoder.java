import java.io.File;
import java.util.Map;
import java.util.Set;
import org.apache.pinot.plugin.inputformat.json.JSONMessageDecoder;
import org.apache.pinot.spi.data.readers.GenericRow;

/**
 * Pinot's JSON decoder, with two faults that a test switches on by making a file in the server's
 * fault folder: TOPIC.fail-init and TOPIC.block.
 */
public final class FaultyDecoder extends JSONMessageDecoder {
  private static final String FOLDER = System.getProperty("faults.dir");
  private File _block;

  @Override
  public void init(Map<String, String> props, Set<String> fields, String topic) throws Exception {
    if (new File(FOLDER, topic + ".fail-init").exists()) {
      throw new IllegalStateException("injected fault: the decoder cannot start");
    }
    _block = new File(FOLDER, topic + ".block");
    super.init(props, fields, topic);
  }

  @Override
  public GenericRow decode(byte[] payload, GenericRow row) {
    waitWhileBlocked();
    return super.decode(payload, row);
  }

  @Override
  public GenericRow decode(byte[] payload, int offset, int length, GenericRow row) {
    waitWhileBlocked();
    return super.decode(payload, offset, length, row);
  }

  private void waitWhileBlocked() {
    while (_block.exists()) {
      try {
        Thread.sleep(100);
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
        throw new IllegalStateException("interrupted while blocked", e);
      }
    }
  }
}
