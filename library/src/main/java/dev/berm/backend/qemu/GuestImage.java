package dev.berm.backend.qemu;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.BermException;
import dev.berm.core.os.DataFile;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.os.NoFollowDirs;
import dev.berm.state.FolderLock;
import dev.berm.state.HostEnvironment;
import java.io.BufferedReader;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;

/** The kernel, initrd and disk that every machine starts from, in Berm's cache. */
public final class GuestImage {
  static final List<String> NAMES = List.of("kernel", "initrd", "disk");

  /** What the container engine and its clients need. furnish.sh adds Docker's client. */
  public static final List<String> CONTAINER_PACKAGES =
      OsText.split(
          "aardvark-dns catatonit crun docker-compose e2fsprogs iptables netavark nftables podman slirp4netns",
          ' ');

  /** Lists the packages that were asked for. A guest of 0.1.0 lacks this file. */
  private static final String PACKAGES = "packages";

  /** Lines of the output that begin a step, how far along it is then, and its name. */
  private static final List<Step> STEPS =
      List.of(
          new Step("I: downloading packages", 5, "downloading packages"),
          new Step("I: extracting archives", 12, "unpacking the base"),
          new Step("I: installing essential", 18, "installing the base"),
          new Step("I: installing remaining", 32, "installing tools"),
          new Step("berm: fetching the kernel", 70, "fetching the kernel"),
          new Step("berm: unpacking the kernel", 75, "unpacking the kernel"),
          new Step("berm: writing the disk", 90, "writing the disk"));

  private static final int KEPT_LINES = 12;

  private record Step(String line, int percent, String name) {}

  /** Hears of each step forward. */
  public interface Progress {
    void reached(int percent, String step);
  }

  private GuestImage() {}

  public static FilePath folder(HostEnvironment host) {
    return ResolvedPath.real(host.cacheFolder()).resolve("guest/v1");
  }

  static void require(HostEnvironment host, boolean containers) {
    String prepare = containers ? "berm prepare --containers" : "berm prepare";
    if (!NAMES.stream().allMatch(name -> Stat.exists(folder(host).child(name)))) {
      throw new BermException("the qemu backend has no guest yet; make one with: " + prepare);
    }
    if (containers) {
      requireContainerPackages(folder(host).child(PACKAGES), prepare);
    }
  }

  private static void requireContainerPackages(FilePath list, String prepare) {
    List<String> included = new ArrayList<>(OsText.split(OsText.ofFile(list), ','));
    if (!included.containsAll(CONTAINER_PACKAGES)) {
      included.removeAll(CONTAINER_PACKAGES);
      throw new BermException(
          "--containers needs podman in the qemu backend's guest; make the guest again"
              + (Stat.exists(list) ? "" : ", adding any --include that you gave before,")
              + " with: "
              + prepare
              + (included.isEmpty() ? "" : " --include " + String.join(",", included)));
    }
  }

  static void requireMachine() {
    if (!System.getProperty("os.arch").equals("amd64")
        || !System.getProperty("os.name").equals("Linux")) {
      throw new BermException("the qemu backend needs Linux on x86-64; choose another backend");
    }
  }

  /** Replaces the guest once the new one is whole. Machines that are running keep the old one. */
  public static void prepare(
      HostEnvironment host, List<String> packages, String mirror, Progress progress) {
    requireMachine();
    for (String name : packages) {
      if (!name.matches("[a-z0-9][a-z0-9+.-]+")) {
        throw new BermException(
            "--include: \"%s\" is no name of a Debian package; write names such as nodejs,npm"
                .formatted(name));
      }
    }
    if (!mirror.matches("|https?://\\S+")) {
      throw new BermException(
          "--mirror: \"" + mirror + "\" is no URL; write one that starts with http:// or https://");
    }
    FilePath draft = folder(host).parent().child("draft");
    try (Fd _ = FolderLock.await(draft.parent())) {
      NoFollowDirs.removeTree(draft);
      NoFollowDirs.makeFolder(draft);
      try {
        build(host, draft, String.join(",", packages), mirror, progress);
        NoFollowDirs.removeTree(folder(host));
        NoFollowDirs.move(draft, folder(host));
      } finally {
        NoFollowDirs.removeTree(draft);
      }
    } catch (IOException e) {
      throw new BermException(
          "make the guest in " + draft, e, "make room there, or set XDG_CACHE_HOME");
    }
    progress.reached(100, "done");
  }

  private static void build(
      HostEnvironment host, FilePath draft, String packages, String mirror, Progress progress)
      throws IOException {
    for (String script : List.of("prepare.sh", "furnish.sh", "boot.sh")) {
      String text = DataFile.text(GuestImage.class, script).orElseThrow();
      NoFollowDirs.makeFile(draft.child(script), text.getBytes(UTF_8));
    }
    NoFollowDirs.makeFile(draft.child(PACKAGES), packages.getBytes(UTF_8));
    ProcessBuilder builder = new ProcessBuilder("/bin/sh", "prepare.sh", packages, mirror);
    builder.environment().clear();
    for (String name : List.of("http_proxy", "https_proxy", "no_proxy", "TMPDIR")) {
      host.variable(name).ifPresent(value -> builder.environment().put(name, value));
    }
    builder.environment().put("PATH", "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin");
    Process process = builder.directory(draft.nio().toFile()).redirectErrorStream(true).start();
    process.getOutputStream().close();
    List<String> last = follow(process, progress);
    if (process.onExit().join().exitValue() != 0) {
      throw new BermException(
          BermException.REFUSED,
          "cannot make the guest; it needs the packages mmdebstrap and e2fsprogs, the network, and without root also uidmap and a range in /etc/subuid",
          last);
    }
  }

  /** Within a step, each package moves the bar a little of the way to the next. */
  private static List<String> follow(Process process, Progress progress) throws IOException {
    Deque<String> last = new ArrayDeque<>();
    String step = "reading package lists";
    double done = 0;
    int ceiling = STEPS.getFirst().percent();
    try (BufferedReader output = process.inputReader(UTF_8)) {
      for (String line; (line = output.readLine()) != null; ) {
        done += (ceiling - done) / 150;
        for (int i = 0; i < STEPS.size(); i++) {
          if (line.startsWith(STEPS.get(i).line())) {
            step = STEPS.get(i).name();
            done = Math.max(done, STEPS.get(i).percent());
            ceiling = i + 1 < STEPS.size() ? STEPS.get(i + 1).percent() : 99;
          }
        }
        progress.reached((int) done, step);
        last.add("  " + line);
        if (last.size() > KEPT_LINES) {
          last.removeFirst();
        }
      }
    }
    return List.copyOf(last);
  }
}
