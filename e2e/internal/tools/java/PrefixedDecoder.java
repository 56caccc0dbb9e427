import java.util.Arrays;
import java.util.Map;
import java.util.Set;
import org.apache.pinot.plugin.inputformat.json.JSONMessageDecoder;
import org.apache.pinot.spi.data.readers.GenericRow;
import org.apache.pinot.spi.stream.StreamMessageDecoder;

/** Reads JSON with or without a schema registry's prefix. It needs no registry. */
public final class PrefixedDecoder implements StreamMessageDecoder<byte[]> {
  private static final int PREFIX = 5;
  private final JSONMessageDecoder _plain = new JSONMessageDecoder();

  @Override
  public void init(Map<String, String> props, Set<String> fields, String topic) throws Exception {
    _plain.init(props, fields, topic);
  }

  @Override
  public GenericRow decode(byte[] payload, GenericRow row) {
    return decode(payload, 0, payload.length, row);
  }

  @Override
  public GenericRow decode(byte[] payload, int offset, int length, GenericRow row) {
    int start = payload[offset] == 0 ? offset + PREFIX : offset;
    return _plain.decode(Arrays.copyOfRange(payload, start, offset + length), row);
  }
}
