import java.io.File;
import org.apache.logging.log4j.Level;
import org.apache.logging.log4j.LogManager;
import org.apache.logging.log4j.Marker;
import org.apache.logging.log4j.core.Logger;
import org.apache.logging.log4j.core.LoggerContext;
import org.apache.logging.log4j.core.filter.AbstractFilter;

/**
 * Holds a segment's build up while the server's fault folder has a file TABLE.slow-build. A build has no
 * plug-in that a test could replace, so this waits in the log call that Pinot makes within it.
 */
public final class SlowBuilds extends AbstractFilter {
  private static final String FOLDER = System.getProperty("faults.dir");
  private static final String LOGGER = "RealtimeSegmentDataManager_";

  static void install() {
    ((LoggerContext) LogManager.getContext(false)).addFilter(new SlowBuilds());
  }

  @Override
  public Result filter(Logger logger, Level level, Marker marker, String message, Object... parameters) {
    if (!"Trying to build segment".equals(message) || !logger.getName().contains(LOGGER)) {
      return Result.NEUTRAL;
    }
    String segment = logger.getName().substring(logger.getName().indexOf(LOGGER) + LOGGER.length());
    File fault = new File(FOLDER, segment.split("__")[0] + ".slow-build");
    try {
      while (fault.exists()) {
        Thread.sleep(100);
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    return Result.NEUTRAL;
  }
}
