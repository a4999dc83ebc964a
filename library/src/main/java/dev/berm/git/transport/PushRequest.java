package dev.berm.git.transport;

import dev.berm.core.os.OsText;
import dev.berm.git.format.ObjectFormat;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.ProtocolException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * What a client sends to git-receive-pack before its pack: see gitprotocol-pack(5).
 *
 * @param shallow the commits whose parents the client says that it lacks
 */
public record PushRequest(
    List<PushCommand> commands, List<String> shallow, boolean atomic, List<String> options) {
  static final int MAX_COMMANDS = 1000;
  private static final int MAX_SHALLOW = 100_000;
  private static final int MAX_OPTIONS = 100;

  /**
   * With delete-refs and push-options, git sends what is then refused with a reason, and logged.
   * There is no push-cert: the remote gets another request than the one that would be signed. The
   * bases of a thin pack could be in an overlay, where git outside does not find them.
   */
  private static final String CAPABILITIES =
      "report-status side-band-64k delete-refs atomic push-options ofs-delta no-thin object-format=";

  /** What a server says first. Takes ids by ref. */
  public static byte[] advertisement(Map<String, String> refs, ObjectFormat format) {
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    String first = "\0" + CAPABILITIES + format.name().toLowerCase(Locale.ROOT);
    (refs.isEmpty() ? Map.of("capabilities^{}", format.zeroId()) : refs)
        .forEach((ref, id) ->
            out.writeBytes(
                PktLine.of(id + " " + ref + (out.size() == 0 ? first : "") + "\n").encoded()));
    out.writeBytes(PktLine.FLUSH.encoded());
    return out.toByteArray();
  }

  /** It has no commands if the client has nothing to push. */
  public static PushRequest read(InputStream in, ObjectFormat format) throws IOException {
    String id = "([0-9a-f]{" + format.zeroId().length() + "})";
    Pattern shallowLine = Pattern.compile("shallow " + id);
    Pattern commandLine =
        Pattern.compile(id + " " + id + " ([^\\p{Cntrl} ]{1,1000})(?:\0([ -~]*))?");
    List<String> shallow = new ArrayList<>();
    Map<String, PushCommand> commands = new LinkedHashMap<>();
    List<String> capabilities = List.of();
    PktLine line = PktLine.read(in).orElse(PktLine.FLUSH);
    for (; !line.isFlush(); line = PktLine.next(in)) {
      Matcher boundary = shallowLine.matcher(line.text());
      if (commands.isEmpty() && boundary.matches()) {
        shallow.add(boundary.group(1));
        require(shallow.size() <= MAX_SHALLOW, "there are too many shallow commits");
        continue;
      }
      Matcher command = commandLine.matcher(line.text());
      require(command.matches(), "a line is not an update of a ref");
      require(commands.isEmpty() == (command.group(4) != null), "the capabilities are misplaced");
      if (commands.isEmpty()) {
        capabilities = OsText.split(command.group(4), ' ');
        require(
            capabilities.containsAll(List.of("report-status", "side-band-64k")),
            "the client must ask for report-status and side-band-64k");
      }
      String ref = command.group(3);
      PushCommand update = new PushCommand(command.group(1), command.group(2), ref);
      require(commands.put(ref, update) == null, "a ref is updated twice");
      require(commands.size() <= MAX_COMMANDS, "a push can update at most 1,000 refs");
    }
    return new PushRequest(
        List.copyOf(commands.values()),
        shallow,
        capabilities.contains("atomic"),
        capabilities.contains("push-options") ? options(in) : List.of());
  }

  private static List<String> options(InputStream in) throws IOException {
    List<String> options = new ArrayList<>();
    for (PktLine line = PktLine.next(in); !line.isFlush(); line = PktLine.next(in)) {
      options.add(line.text());
      require(options.size() <= MAX_OPTIONS, "there are too many push options");
    }
    return options;
  }

  private static void require(boolean holds, String fault) throws ProtocolException {
    if (!holds) {
      throw new ProtocolException(fault);
    }
  }

  /** A server's answer. Takes one line of explanation for each command that has failed. */
  public byte[] report(Map<PushCommand, String> failures) {
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    out.writeBytes(PktLine.of("unpack ok\n").encoded());
    for (PushCommand command : commands) {
      String failure = failures.get(command);
      String line = failure == null ? "ok " + command.ref() : "ng " + command.ref() + " " + failure;
      out.writeBytes(PktLine.of(line + "\n").encoded());
    }
    out.writeBytes(PktLine.FLUSH.encoded());
    return out.toByteArray();
  }
}
