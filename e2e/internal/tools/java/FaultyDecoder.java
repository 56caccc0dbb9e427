import java.io.File;
import java.util.Map;
import java.util.Set;
import org.apache.pinot.plugin.inputformat.json.JSONMessageDecoder;
import org.apache.pinot.spi.data.readers.GenericRow;

/**
 * Pinot's JSON decoder, with four faults that a test switches on by making a file in the server's
 * fault folder: TOPIC.fail-init, TOPIC.slow and TOPIC.block (while the file is there), and TOPIC.hang (until interrupted).
 */
public final class FaultyDecoder extends JSONMessageDecoder {
  private static final String FOLDER = System.getProperty("faults.dir");
  private File _block;
  private File _hang;
  private File _slow;

  @Override
  public void init(Map<String, String> props, Set<String> fields, String topic) throws Exception {
    if (new File(FOLDER, topic + ".fail-init").exists()) {
      throw new IllegalStateException("injected fault: the decoder cannot start");
    }
    _block = new File(FOLDER, topic + ".block");
    _hang = new File(FOLDER, topic + ".hang");
    _slow = new File(FOLDER, topic + ".slow");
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
    boolean hung = _hang.exists();
    for (boolean slow = _slow.exists(); slow || hung || _block.exists(); slow = false) {
      try {
        Thread.sleep(100);
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
        throw new IllegalStateException("interrupted while blocked", e);
      }
    }
  }
}
