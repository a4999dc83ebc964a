package dev.berm.server.e2b;

import dev.berm.core.os.FilePath;
import dev.berm.server.FileCalls;
import dev.berm.server.HttpError;
import dev.berm.server.JsonBody;
import dev.berm.state.Json;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;

/** Reading, listing, moving and removing files. */
final class FileRoutes {
  private static final long KIND = 0170000;
  private static final long FOLDER = 0040000;
  private static final long LINK = 0120000;

  private FileRoutes() {}

  static void download(Exchange exchange, FileCalls files) throws IOException {
    try (FileCalls.Call call = files.read(exchange.query("path").orElse(""))) {
      exchange.begin(200, "application/octet-stream");
      byte[] piece = new byte[1 << 16];
      for (int count; (count = call.output().read(piece)) >= 0; ) {
        exchange.write(ByteBuffer.wrap(piece, 0, count));
      }
      call.finish();
    }
  }

  static void serve(Exchange exchange, FileCalls files, String method) throws IOException {
    JsonBody request = exchange.json();
    String path = files.resolve(request.text("path").orElse(""));
    List<FileCalls.Entry> entries =
        switch (method) {
          case "Stat" -> files.entries("stat", path);
          case "MakeDir" -> files.entries("mkdir", path);
          case "Move" ->
              files.entries(
                  "move",
                  files.resolve(request.required("source")),
                  files.resolve(request.required("destination")));
          case "ListDir" -> {
            long depth = request.number("depth", 0, Integer.MAX_VALUE).orElse(1L);
            yield files.entries("list", path, Long.toString(depth));
          }
          case "Remove" -> files.entries("remove", files.resolve(request.required("path")));
          default -> throw HttpError.unsupported(exchange.line());
        };
    List<Map<String, Object>> described = entries.stream().map(FileRoutes::describe).toList();
    exchange.reply(
        200,
        method.equals("ListDir")
            ? Json.object("entries", described)
            : Json.object("entry", described.isEmpty() ? null : described.getFirst()));
  }

  private static Map<String, Object> describe(FileCalls.Entry entry) {
    boolean link = (entry.mode() & KIND) == LINK;
    StringBuilder permissions =
        new StringBuilder(link ? "L" : (entry.mode() & KIND) == FOLDER ? "d" : "-");
    for (int bit = 0; bit < 9; bit++) {
      permissions.append((entry.mode() & (0400 >> bit)) == 0 ? '-' : "rwx".charAt(bit % 3));
    }
    return Json.object(
        "name", FilePath.of(entry.path()).name(),
        "path", entry.path(),
        "type", (entry.targetMode() & KIND) == FOLDER ? "FILE_TYPE_DIRECTORY" : "FILE_TYPE_FILE",
        "size", Long.toString(entry.size()),
        "mode", entry.targetMode() & 0777,
        "permissions", permissions,
        "owner", entry.owner(),
        "group", entry.group(),
        "modifiedTime", entry.modified(),
        "isSymlink", link,
        "symlinkTarget", link ? FilePath.of(entry.path()).parent().resolve(entry.target()) : null);
  }
}
