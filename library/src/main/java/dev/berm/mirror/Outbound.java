package dev.berm.mirror;

import dev.berm.git.GitFile;
import dev.berm.git.GitIndex;
import dev.berm.git.PackedRefs;
import dev.berm.git.SafeConfig;
import dev.berm.host.Host;
import dev.berm.host.Trail;
import dev.berm.sys.Entries;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import dev.berm.text.OsText;
import java.io.IOException;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Brings the sandbox's changes to the host, but none that would make git run something. */
final class Outbound {
  private static final Set<String> ESSENTIAL = Set.of("HEAD", "config", "commondir", "gitdir");
  private static final String MAY_RUN = "the host's git could run what it says";
  private static final String BOTH_CHANGED = "the host's has changed too";

  private final Ledger ledger;
  private final Terms terms;
  private final Report report;
  private final Doors doors;

  /** The indexes that wait for the end of the run, with their stamps. */
  private final Map<String, String> withheld = new HashMap<>();

  Outbound(Host host, Ledger ledger, Report report) {
    this.ledger = ledger;
    this.terms = ledger.terms;
    this.report = report;
    this.doors = new Doors(host, terms);
  }

  boolean withholds() {
    return !withheld.isEmpty();
  }

  void send(String name, String host, String copy, Phase phase) throws IOException {
    boolean waits = phase == Phase.RUNNING || phase == Phase.ENDED;
    if (waits && copy.equals(withheld.get(name))) {
      return;
    }
    withheld.remove(name);
    report.forget(ledger.onHost(name));
    boolean contested = !host.equals(ledger.get(name).host());
    boolean sameType =
        host.isEmpty() || (Stamps.isFile(host) ? Stamps.isFile(copy) : host.equals(copy));
    if (host.equals(copy) && !(Stamps.isFile(copy) && terms.filters(name))) {
      if (Stamps.isFile(host)) {
        ledger.offerBase(name, ledger.onHost(name));
        if (!Stamps.of(ledger.onHost(name)).equals(host)) {
          throw new Draft.Busy();
        }
        ledger.keepBase(name);
      }
      ledger.put(name, host, copy);
    } else if (terms.guards(name) || isAnothersWorkTree(name)) {
      refuse(name, copy, "it is protected");
    } else if (Stamps.isLink(copy) || Stamps.isLink(host)) {
      refuse(name, copy, "links are not carried over");
    } else if (!sameType) {
      remove(name, host, copy, phase == Phase.ABANDONED && contested);
    } else if (copy.equals(Stamps.FOLDER)) {
      makeFolder(name);
    } else if (terms.filters(name)) {
      sendConfig(name, host, copy, phase);
    } else if (Terms.kind(name) == GitFile.HOOK) {
      refuse(name, copy, MAY_RUN);
    } else {
      sendFile(name, host, copy, phase);
    }
  }

  /** The host's side stays as the ledger knew it, so that the host's own changes still come in. */
  private void refuse(String name, String copy, String why) {
    ledger.put(name, ledger.get(name).host(), copy);
    if (!copy.isEmpty() && !copy.equals(Stamps.FOLDER) && Terms.kind(name) != GitFile.SCRATCH) {
      report.refuse(ledger.onHost(name), ledger.inCopy(name), why);
    }
  }

  /** Git inside cannot see the other work trees, and would prune their folders as stale. */
  private boolean isAnothersWorkTree(String name) {
    for (String at = name; !at.equals("."); at = Terms.parent(at)) {
      if (terms.gitFolders().containsKey(at) || ledger.made.contains(at)) {
        return false;
      }
      if (Stat.exists(ledger.onHost(at).child("commondir"))) {
        return true;
      }
    }
    return false;
  }

  private boolean isGitFolder(String name) {
    FilePath folder = ledger.onHost(name);
    return terms.gitFolders().containsKey(name)
        || Stat.exists(folder.child("config"))
        || Stat.exists(folder.child("commondir"));
  }

  private void makeFolder(String name) throws IOException {
    FilePath target = ledger.onHost(name);
    if (isGitFolder(Terms.parent(name))
        && !EnumSet.of(GitFile.OTHER, GitFile.OBJECT, GitFile.HOOK)
            .contains(GitFile.of(List.of(target.name())))) {
      refuse(name, Stamps.FOLDER, "git expects a file there");
      return;
    }
    int mode = Stat.of(target.parent()).map(Stat::mode).orElse(0700);
    Entries.makeFolder(target);
    Entries.setMode(target, mode); // as its parent is, since a group may share the repository
    ledger.made.add(name);
    ledger.put(name, Stamps.FOLDER, Stamps.FOLDER);
  }

  /** If an entry of another type took its place, the next pass sends that. */
  private void remove(String name, String host, String copy, boolean contested) throws IOException {
    FilePath target = ledger.onHost(name);
    boolean essential =
        ESSENTIAL.contains(target.name()) && !ledger.made.contains(Terms.parent(name));
    if (contested || essential || Terms.kind(name) == GitFile.HOOK) {
      refuse(name, copy, contested ? BOTH_CHANGED : "git needs the host's");
    } else if (host.equals(Stamps.FOLDER)) {
      if (ExactFiles.list(target).isEmpty()) {
        Entries.removeFolder(target);
        ledger.made.remove(name);
        ledger.put(name, Stamps.ABSENT, Stamps.ABSENT);
      } else {
        refuse(name, copy, "the host has a folder there");
      }
    } else if (terms.filters(name) && !ledger.made.contains(Terms.parent(name))) {
      // Only its harmless keys may go: another might be what keeps a hook from running.
      sendConfig(name, host, copy, Phase.RUNNING);
    } else {
      try (Draft draft = draft(name)) {
        ledger.put(name, draft.delete(host), Stamps.ABSENT);
      }
      ExactFiles.remove(ledger.base(name));
    }
  }

  private Draft draft(String name) throws IOException {
    return new Draft(ledger.onHost(name), ledger.onHost(name).parent(), ledger.area.name());
  }

  private int mode(String name) {
    Optional<Stat> stat = Stat.of(ledger.onHost(name)).or(() -> Stat.of(ledger.inCopy(name)));
    return (stat.map(Stat::mode).orElse(0) & 0666) | 0400;
  }

  private void sendConfig(String name, String host, String copy, Phase phase) throws IOException {
    FilePath target = ledger.onHost(name);
    boolean contested = !host.equals(ledger.get(name).host());
    String base = Ledger.config(ledger.base(name));
    String changed = Ledger.config(ledger.inCopy(name));
    String before = Ledger.config(target);
    SafeConfig.Carried carried =
        SafeConfig.carry(
            base,
            changed,
            before,
            value -> mayBeWorkTree(Trail.of(target.parent(), value).real()),
            ledger.made.contains(Terms.parent(name)));
    if (phase == Phase.ABANDONED && contested) {
      carried = SafeConfig.yielding(carried, base, before);
    }
    String after = host;
    if (!carried.passed().isEmpty()) {
      try (Draft draft = draft(name)) {
        draft.write(OsText.encode(carried.text()), mode(name));
        after = draft.commit(host);
      }
    }
    ledger.keepBase(name, changed);
    ledger.put(name, contested ? Stamps.STALE : after, copy);
    report.carried(target, carried, before, changed);
  }

  private boolean mayBeWorkTree(FilePath path) {
    return !path.within(terms.folder()) && path.withinAny(terms.workTrees());
  }

  /** The checks read the draft, which the sandbox cannot change. */
  private void sendFile(String name, String host, String copy, Phase phase) throws IOException {
    FilePath target = ledger.onHost(name);
    boolean contested = !host.equals(ledger.get(name).host());
    boolean merged = contested && Ledger.isPackedRefs(target);
    if (contested && phase == Phase.ABANDONED && !merged && !isOnlyRefreshed(name, target)) {
      refuse(name, copy, BOTH_CHANGED);
      return;
    }
    try (Draft draft = draft(name)) {
      draft.copy(ledger.inCopy(name), mode(name));
      if (!Stamps.of(ledger.inCopy(name)).equals(copy)) {
        throw new Draft.Busy();
      }
      if (!Stat.is(draft.path(), Stat.Kind.FILE)
          || !(terms.lifted().contains(name) || defuse(name, draft))) {
        refuse(name, copy, MAY_RUN);
        return;
      }
      if (Terms.kind(name) == GitFile.INDEX && target.name().equals("index")) {
        Optional<String> objection = doors.objection(name, Ledger.content(draft.path()), phase);
        if (objection.isPresent()) {
          if (phase == Phase.RUNNING || phase == Phase.ENDED) {
            withheld.put(name, copy);
          } else {
            refuse(name, copy, objection.get());
          }
          return;
        }
      }
      ledger.offerBase(name, draft.path());
      if (merged) {
        byte[] base = Ledger.content(ledger.base(name));
        draft.write(
            PackedRefs.merge(base, Ledger.content(draft.path()), Ledger.content(target)),
            mode(name));
      }
      String after = draft.commit(host);
      ledger.put(name, merged ? Stamps.STALE : after, copy);
      ledger.keepBase(name);
    }
  }

  /**
   * Whether one side's index stages just what both did when last in step, as after "git status".
   */
  boolean isOnlyRefreshed(String name, FilePath side) {
    if (!side.name().equals("index")) {
      return false;
    }
    FilePath gitFolder = ledger.onHost(name).parent();
    Optional<String> digest = GitIndex.digest(side, gitFolder);
    return digest.isPresent() && digest.equals(GitIndex.digest(ledger.base(name), gitFolder));
  }

  /** Whether the draft is harmless, once a to-do list has lost its commands. */
  private boolean defuse(String name, Draft draft) throws IOException {
    FilePath target = ledger.onHost(name);
    List<String> names = OsText.split(name, '/');
    GitFile kind = GitFile.of(names);
    boolean isLog = target.parent().name().equals("logs") || name.contains("logs/refs/");
    if (target.name().equals("HEAD") && (isGitFolder(Terms.parent(name)) || !isLog)) {
      // With a HEAD that it cannot read, git tries the work tree itself as a bare repository.
      return OsText.decode(Ledger.content(draft.path()))
          .matches("(ref: refs/[^\\x00\\n]{1,200}|[0-9a-f]{40}|[0-9a-f]{64})\\n?");
    }
    if (!GitFile.dependsOnContent(names)) {
      return true;
    }
    byte[] content = Ledger.content(draft.path());
    if (GitFile.isHarmless(names, content)) {
      return true;
    }
    byte[] defused = GitFile.withoutExec(content);
    if (kind != GitFile.TODO
        || !target.name().contains("todo")
        || !GitFile.isHarmless(names, defused)) {
      return false;
    }
    draft.write(defused, mode(name));
    if (!name.endsWith(".backup")) {
      report.mention(target, "has its exec lines commented out, since the host would run them");
    }
    return true;
  }
}
