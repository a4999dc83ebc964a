package dev.berm.backend.qemu;

import dev.berm.BermException;
import dev.berm.backend.guest.Guest;
import dev.berm.core.linux.AppliedLimit;
import dev.berm.core.linux.ControlChannel;
import dev.berm.core.linux.Namespaces;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.rules.Limit;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Pattern;

/** The virtual hardware, which also enforces most limits. */
final class VmConfig {
  static final FilePath FILES = FilePath.of("/.berm/guest");
  static final FilePath KVM = FilePath.of("/dev/kvm");

  private static final String CGROUPS = "/sys/fs/cgroup/";
  private static final long MIB = 1 << 20;

  /** What the guest's kernel needs beside the memory limit. */
  private static final long KERNEL = 256 * MIB;

  private static final long USUAL_MEMORY = 4096 * MIB;
  private static final int MAX_CPUS = 16;

  private final boolean kvm = canUseKvm();
  private final Map<Limit.Kind, Long> amounts = new TreeMap<>();
  private final FilePath qemu;
  private final CompletableFuture<Boolean> parallel;

  VmConfig(FilePath qemu, List<Limit> limits) {
    this.qemu = qemu;
    this.parallel =
        CompletableFuture.supplyAsync(
            () -> kvm || QemuVersion.runsSeveralCpus(qemu), Thread.ofPlatform().daemon()::start);
    limits.forEach(limit -> amounts.put(limit.kind(), limit.amount()));
  }

  /** A /dev/kvm without the processor's own support, as with PVM, boots no ordinary kernel. */
  private static boolean canUseKvm() {
    return Files.isReadable(KVM.nio())
        && Files.isWritable(KVM.nio())
        && Pattern.compile(" (vmx|svm)\\b")
            .matcher(OsText.ofFile(FilePath.of("/proc/cpuinfo")))
            .find();
  }

  boolean hasKvm() {
    return kvm;
  }

  boolean canHaveSeveralCpus() {
    return parallel.join();
  }

  /** Empty for the time limit. The guest's root could lift its own cgroup's limits. */
  Optional<AppliedLimit> apply(Limit limit, ControlChannel guest) {
    if (limit.kind() == Limit.Kind.CPUS && limit.amount() < 1000) {
      throw new BermException(
          "cannot apply " + limit.rule() + ": a machine has whole CPUs; ask for at least 1");
    }
    return switch (limit.kind()) {
      case CPUS ->
          Optional.of(new AppliedLimit(limit, "the machine's CPUs", limit.amount() % 1000 != 0));
      case IO ->
          Optional.of(
              new AppliedLimit(limit, "QEMU, for the disk and the shared files each", true));
      case MEMORY -> inCgroup(guest, limit, "memory", limit.amount(), ", and the machine's size");
      case PIDS -> inCgroup(guest, limit, "pids", limit.amount() + Guest.OWN_THREADS, "");
      default -> Optional.empty();
    };
  }

  private static Optional<AppliedLimit> inCgroup(
      ControlChannel guest, Limit limit, String controller, long most, String more) {
    try {
      guest.ask(List.of(), "put", CGROUPS + "cgroup.subtree_control", "+" + controller);
      guest.ask(List.of(), "put", CGROUPS + "berm/" + controller + ".max", most);
      guest.ask(List.of(), "put", CGROUPS + "berm/cgroup.procs", 0);
      return Optional.of(new AppliedLimit(limit, "the guest's cgroup" + more, false));
    } catch (IOException e) {
      throw new BermException(
          "apply " + limit.rule(), e, "make the guest again with: berm prepare");
    }
  }

  /** The second disk, if there is one, keeps what the guest writes. */
  List<String> command(Optional<FilePath> secondDisk) {
    long memory =
        amounts.containsKey(Limit.Kind.MEMORY)
            ? amounts.get(Limit.Kind.MEMORY) + KERNEL
            : USUAL_MEMORY;
    long cpus =
        Math.clamp(
            amounts.getOrDefault(Limit.Kind.CPUS, Long.MAX_VALUE) / 1000,
            1,
            canHaveSeveralCpus()
                ? Math.min(Runtime.getRuntime().availableProcessors(), MAX_CPUS)
                : 1);
    Long speed = amounts.get(Limit.Kind.IO);
    String throttle =
        speed == null ? "" : ",throttling.bps-read=" + speed + ",throttling.bps-write=" + speed;
    String drive =
        "-drive if=virtio,format=raw" + (speed == null ? "" : throttle + ",throttling.group=disks");
    String options =
        String.join(
            " ",
            "-nodefaults -no-user-config -no-reboot -display none -nic none -M q35,sata=off,smbus=off",
            kvm ? "-accel kvm -cpu host" : "-accel tcg -cpu Nehalem",
            "-m " + memory / MIB + " -smp " + cpus,
            "-kernel " + FILES.child("kernel") + " -initrd " + FILES.child("initrd"),
            drive
                + ",snapshot=on,cache=unsafe,file="
                + FILES.child("disk")
                + secondDisk.map(disk -> " " + drive + ",discard=unmap,file=" + disk).orElse(""),
            "-fsdev local,id=host,security_model=none,multidevs=remap,path="
                + Namespaces.SHARED
                + throttle,
            "-device virtio-9p-pci,fsdev=host,mount_tag=host",
            "-chardev stdio,id=wire,signal=off -device virtio-serial -device virtserialport,chardev=wire",
            "-chardev file,id=console,path=/dev/stderr -serial chardev:console -append");
    List<String> command = new ArrayList<>(List.of(qemu.toString()));
    command.addAll(OsText.split(options, ' '));
    // The sandbox is around the machine, so the guest's kernel needs no mitigations.
    // Joining a cgroup waits for an RCU grace period, which takes 20 ms unless it is expedited.
    command.add(
        "console=ttyS0 quiet panic=-1 mitigations=off cryptomgr.notests no_timer_check"
            + " rcupdate.rcu_expedited=1");
    return command;
  }
}
