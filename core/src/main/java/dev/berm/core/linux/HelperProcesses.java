package dev.berm.core.linux;

import dev.berm.BermException;
import dev.berm.core.os.ChildProcess;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ScmRights;
import dev.berm.state.HostEnvironment;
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
record HelperProcesses(
    ChildProcess bubblewrap,
    ControlChannel init,
    ChildProcess keeperProcess,
    ControlChannel keeper,
    List<Fd> namespaces) {
  static HelperProcesses start(HostEnvironment host, FilePath bubblewrap, boolean asRoot) {
    FilePath helper = host.init();
    try (Fd nothing = NoFollowFiles.open(FilePath.of("/dev/null"));
        Fd.Pair complaints = Fd.pipe()) {
      Fd.Pair inner = ScmRights.socketPair();
      Fd.Pair outer = ScmRights.socketPair();
      Fd errors = complaints.second();
      ChildProcess first =
          ChildProcess.start(
              command(bubblewrap, helper, asRoot),
              List.of(nothing, errors, errors, inner.second()));
      ChildProcess second =
          ChildProcess.start(
              List.of(helper.toString(), "mount-helper"),
              List.of(nothing, nothing, nothing, outer.second()));
      List.of(inner.second(), outer.second(), errors).forEach(Fd::close);
      ControlChannel init = new ControlChannel(inner.first());
      Optional<ControlChannel.Message> greeting = init.receive();
      HelperProcesses processes =
          new HelperProcesses(
              first,
              init,
              second,
              new ControlChannel(outer.first()),
              greeting.map(ControlChannel.Message::fds).orElse(List.of()));
      if (greeting.isEmpty()) {
        processes.dismiss();
        throw UserNamespaceDiagnosis.explain(
            host, OsText.decode(complaints.first().readUpTo(2000)));
      }
      return processes;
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
    command.addAll(List.of(init.toString(), "/.berm/berm-init", "/.berm/berm-init", "init"));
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
