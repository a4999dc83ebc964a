package dev.berm.backend.container;

import dev.berm.BermException;
import dev.berm.backend.BackendOption;
import dev.berm.backend.SandboxSpec;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.state.JsonFile;
import java.io.IOException;
import java.util.List;
import java.util.Optional;

/** The image of a run. Berm never pulls one: a name that a sandbox wrote could carry data out. */
final class Image {
  private static final List<String> FILES =
      List.of(".devcontainer/devcontainer.json", ".devcontainer.json");
  private static final int MAX_SIZE = 1 << 20;

  private Image() {}

  static String of(SandboxSpec spec) {
    Optional<BackendOption> named = spec.option(BackendOption.Name.IMAGE);
    if (named.isPresent()) {
      try {
        return checked(named.get().value());
      } catch (IllegalArgumentException e) {
        throw named.get().fault(String.valueOf(e.getMessage()));
      }
    }
    for (String name : FILES) {
      try {
        Optional<byte[]> text = NoFollowFiles.read(spec.project().root().resolve(name), MAX_SIZE);
        if (text.isPresent()) {
          if (JsonFile.read(text.get(), name).get("image") instanceof String image) {
            return checked(image);
          }
          throw new IllegalArgumentException(
              "it names no \"image\"; build its image yourself, and name that with --image REF");
        }
      } catch (IOException e) {
        throw new BermException("read " + name, e, "correct it, or use --image REF");
      } catch (IllegalArgumentException e) {
        throw new BermException(name + ": " + e.getMessage());
      }
    }
    throw new BermException(
        "a container needs an image; name one with --image REF, or in " + FILES.getFirst());
  }

  /** Podman would read a name with one of these prefixes as a file or another engine's store. */
  private static String checked(String name) {
    if (!name.matches(
        "(?!(dir|oci|oci-archive|docker-archive|docker-daemon|containers-storage|tarball|ostree|sif):)[A-Za-z0-9][A-Za-z0-9_./:@-]*")) {
      throw new IllegalArgumentException(
          '"' + name + "\" is no name of an image; write one like debian:stable");
    }
    return name;
  }
}
