package dev.berm.backend.engine;

import dev.berm.core.os.FilePath;
import dev.berm.state.Executables;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/**
 * The user's subordinate ids, and the programs that map them. No policy affects these, so they can
 * be found before it is known.
 */
public record SubordinateIds(FilePath newuidmap, FilePath newgidmap, IdRange uids, IdRange gids) {
  static final String STORE_KIND = "ids-";

  /** The second is NixOS's. */
  private static final List<FilePath> SETUID_FOLDERS =
      List.of(FilePath.of("/usr/bin"), FilePath.of("/run/wrappers/bin"));

  /** Not a lambda, which no start-up cache would have linked. */
  private static final class NoPath implements Predicate<FilePath> {
    @Override
    public boolean test(FilePath path) {
      return false;
    }
  }

  /** Empty if any part is missing. {@link EnginePrerequisites} then says which. */
  public static Optional<SubordinateIds> find() {
    Optional<FilePath> newuidmap = findProgram("newuidmap");
    Optional<FilePath> newgidmap = findProgram("newgidmap");
    Optional<IdRange> uids = SubidFile.ofUids().range();
    Optional<IdRange> gids = SubidFile.ofGids().range();
    return newuidmap.isPresent() && newgidmap.isPresent() && uids.isPresent() && gids.isPresent()
        ? Optional.of(new SubordinateIds(newuidmap.get(), newgidmap.get(), uids.get(), gids.get()))
        : Optional.empty();
  }

  /** These run outside before the policy is known, so only the system's own copy will do. */
  static Optional<FilePath> findProgram(String name) {
    return Executables.find(SETUID_FOLDERS, name, new NoPath());
  }

  /**
   * Put before a command, gives it a user namespace with the user and these ids as descriptor 4.
   *
   * @param init berm-init
   */
  public List<String> withIds(FilePath init) {
    return prefix(init, "with-ids");
  }

  /** Put before a command, lets it read and remove the files of these ids. */
  public List<String> asOwner(FilePath init) {
    return prefix(init, "as-owner");
  }

  private List<String> prefix(FilePath init, String role) {
    return List.of(
        init.toString(),
        role,
        newuidmap.toString(),
        Long.toString(uids.start()),
        Long.toString(uids.count()),
        newgidmap.toString(),
        Long.toString(gids.start()),
        Long.toString(gids.count()));
  }

  /** The kind of {@link EngineStore} that fits: its files belong to these ids. */
  public String storeKind() {
    return STORE_KIND + uids.start() + "-" + gids.start();
  }
}
