package example;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import com.dylibso.chicory.runtime.Store;
import com.dylibso.chicory.wabt.Wat2Wasm;
import com.dylibso.chicory.wasi.WasiExitException;
import com.dylibso.chicory.wasi.WasiOptions;
import com.dylibso.chicory.wasi.WasiPreview1;
import com.dylibso.chicory.wasm.Parser;
import com.dylibso.chicory.wasm.WasmModule;
import dev.berm.BermException;
import dev.berm.api.Decision;
import dev.berm.api.Policy;
import io.roastedroot.zerofs.Configuration;
import io.roastedroot.zerofs.ZeroFs;
import java.io.IOException;
import java.nio.file.FileSystem;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Runs a WASI module in this JVM, on the files that a policy allows.
 *
 * <p>A preopened folder grants all that is beneath it, so it could not hold a hidden or a protected
 * file. The module gets a copy in memory instead, where no link and no ".." leads to a real file.
 */
public final class WasiTool {
  private final Policy policy;
  private final FileSystem memory;
  private final Map<Path, byte[]> originals = new HashMap<>();

  private WasiTool(Policy policy, FileSystem memory) {
    this.policy = policy;
    this.memory = memory;
  }

  /** Takes MODULE FOLDER[:FOLDER]... [ARGUMENT]..., in a project's folder. */
  public static void main(String[] args) {
    try {
      if (args.length < 2) {
        throw new IOException("usage: WasiTool MODULE FOLDER[:FOLDER]... [ARGUMENT]...");
      }
      Path file = Path.of(args[0]);
      byte[] binary =
          args[0].endsWith(".wat") ? Wat2Wasm.parse(file.toFile()) : Files.readAllBytes(file);
      List<String> folders = List.of(args[1].split(":"));
      List<String> argv = Stream.concat(Stream.of(args[0]), Stream.of(args).skip(2)).toList();
      System.exit(run(Policy.builder().build(), Parser.parse(binary), folders, argv));
    } catch (IOException | BermException e) {
      System.err.println(e);
      System.exit(BermException.REFUSED);
    }
  }

  /** Returns the module's exit status. If one of its changes is refused, none is made. */
  public static int run(Policy policy, WasmModule module, List<String> folders, List<String> argv)
      throws IOException {
    Configuration unix = Configuration.unix().toBuilder().setAttributeViews("unix").build();
    try (FileSystem memory = ZeroFs.newFileSystem(unix)) {
      WasiTool tool = new WasiTool(policy, memory);
      WasiOptions.Builder options = WasiOptions.builder().inheritSystem().withArguments(argv);
      for (String name : folders) {
        Path folder = Path.of(name).toRealPath();
        require(policy.mayRead(folder), "read " + name);
        tool.copyIn(folder);
        options.withDirectory(name, tool.inMemory(folder));
      }
      int status = start(module, options.build());
      tool.writeBack();
      return status;
    }
  }

  private static int start(WasmModule module, WasiOptions options) {
    try (WasiPreview1 wasi = WasiPreview1.builder().withOptions(options).build()) {
      new Store().addFunction(wasi.toHostFunctions()).instantiate("tool", module);
      return 0;
    } catch (WasiExitException e) {
      return e.exitCode();
    }
  }

  private Path inMemory(Path real) {
    return memory.getPath(real.toString());
  }

  private void copyIn(Path real) throws IOException {
    Path copy = inMemory(real);
    if (Files.isSymbolicLink(real)) {
      Files.deleteIfExists(copy); // one folder may lie in another
      // Absolute, since Chicory 1.7.5 does not resolve a link from the folder that holds it.
      Files.createSymbolicLink(copy, inMemory(real.resolveSibling(Files.readSymbolicLink(real))));
    } else if (Files.isDirectory(real) && policy.mayRead(real).isAllowed()) {
      Files.createDirectories(copy);
      try (Stream<Path> entries = Files.list(real)) {
        for (Path entry : entries.toList()) {
          copyIn(entry);
        }
      }
    } else if (Files.isRegularFile(real) && policy.mayRead(real).isAllowed()) {
      byte[] bytes = Files.readAllBytes(real);
      originals.put(real, bytes);
      Files.write(copy, bytes);
    }
  }

  /** Only regular files come back: a new link could lead your own programs astray. */
  private void writeBack() throws IOException {
    Set<Path> changed = new TreeSet<>(originals.keySet());
    try (Stream<Path> copies = Files.walk(memory.getPath("/"))) {
      copies.forEach(copy -> changed.add(Path.of(copy.toString())));
    }
    for (Path real : List.copyOf(changed)) {
      if (Arrays.equals(originals.get(real), content(inMemory(real)))) {
        changed.remove(real);
        continue;
      }
      require(policy.mayWrite(real), "change " + real);
      boolean known = originals.containsKey(real);
      if (known ? !Arrays.equals(originals.get(real), content(real)) : isTaken(real)) {
        throw new IOException(real + " is not what the module saw, so nothing was changed");
      }
    }
    for (Path real : changed) {
      byte[] bytes = content(inMemory(real));
      if (bytes == null) {
        Files.delete(real);
      } else {
        Files.createDirectories(real.getParent());
        Files.write(real, bytes);
      }
    }
  }

  /** Whether something is at the path, or a file or a link is where a parent folder must be. */
  private static boolean isTaken(Path real) {
    Path parent = real.getParent();
    return Files.exists(real, NOFOLLOW_LINKS)
        || (parent != null && !Files.isDirectory(parent, NOFOLLOW_LINKS) && isTaken(parent));
  }

  private static byte @Nullable [] content(Path file) throws IOException {
    return Files.isRegularFile(file, NOFOLLOW_LINKS) ? Files.readAllBytes(file) : null;
  }

  private static void require(Decision decision, String action) throws IOException {
    if (!decision.isAllowed()) {
      throw new IOException("the module may not " + action + ": " + decision.rule());
    }
  }
}
