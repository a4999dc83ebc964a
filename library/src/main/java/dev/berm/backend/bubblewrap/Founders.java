package dev.berm.backend.bubblewrap;

import dev.berm.BermException;
import dev.berm.backend.Channel;
import dev.berm.host.Host;
import dev.berm.sys.Child;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Fd;
import dev.berm.sys.Rights;
import dev.berm.text.FilePath;
import dev.berm.text.OsText;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * The processes with which every sandbox begins: bubblewrap with the first process in it, and the
 * keeper. They know nothing of any policy yet.
 *
 * @param namespaces those of the first process, for the keeper to enter
 */
record Founders(
    Child bubblewrap, Channel init, Child keeperProcess, Channel keeper, List<Fd> namespaces) {
  static Founders start(Host host, FilePath bubblewrap, boolean asRoot) {
    FilePath helper = host.init();
    try (Fd nothing = ExactFiles.open(FilePath.of("/dev/null"));
        Fd.Pair complaints = Fd.pipe()) {
      Fd.Pair inner = Rights.socketPair();
      Fd.Pair outer = Rights.socketPair();
      Fd errors = complaints.second();
      Child first =
          Child.start(
              command(bubblewrap, helper, asRoot),
              List.of(nothing, errors, errors, inner.second()));
      Child second =
          Child.start(
              List.of(helper.toString(), "keeper"),
              List.of(nothing, nothing, nothing, outer.second()));
      List.of(inner.second(), outer.second(), errors).forEach(Fd::close);
      Channel init = new Channel(inner.first());
      Optional<Channel.Message> greeting = init.receive();
      Founders founders =
          new Founders(
              first,
              init,
              second,
              new Channel(outer.first()),
              greeting.map(Channel.Message::fds).orElse(List.of()));
      if (greeting.isEmpty()) {
        founders.dismiss();
        throw NamespaceAdvice.explain(host, OsText.decode(complaints.first().readUpTo(2000)));
      }
      return founders;
    } catch (IOException e) {
      throw new BermException("start " + bubblewrap + " with " + helper, e, "install them again");
    }
  }

  /**
   * Nothing here comes from a policy, a command or the project: the keeper makes those mounts by
   * descriptor. So bubblewrap's following of links before 0.12 (CVE-2026-87766) finds no link, and
   * no argument can be mistaken for an option. There is no --die-with-parent, which follows the
   * starting thread; berm-init exits when its channel closes.
   */
  private static List<String> command(FilePath bubblewrap, FilePath init, boolean asRoot) {
    String options =
        (asRoot ? "--uid 0 --gid 0 " : "")
            + "--unshare-user --unshare-pid --unshare-ipc --unshare-uts --unshare-net --as-pid-1"
            + " --cap-drop ALL --new-session --proc /proc --dev /dev --chdir / --ro-bind";
    List<String> command = new ArrayList<>(List.of(bubblewrap.toString()));
    command.addAll(OsText.split(options, ' '));
    command.addAll(List.of(init.toString(), "/.berm/berm-init", "/.berm/berm-init", "inside"));
    return command;
  }

  private void dismiss() {
    namespaces.forEach(Fd::close);
    init.close();
    keeper.close();
    bubblewrap.await();
    keeperProcess.await();
  }
}
