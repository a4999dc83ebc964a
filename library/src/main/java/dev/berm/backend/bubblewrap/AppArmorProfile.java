package dev.berm.backend.bubblewrap;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NativeFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.os.Sha256;
import dev.berm.state.HostEnvironment;
import java.util.List;

/** A profile that restricts nothing, and lets one program and its children make user namespaces. */
public record AppArmorProfile(String name, FilePath program) {
  /** For the launcher, under the name that the .deb uses. */
  public static AppArmorProfile ofPackage(HostEnvironment host) {
    return new AppArmorProfile("berm", host.program().getFirst().resolve("../../bin/berm"));
  }

  /**
   * For the launcher, or for the JVM of a library's user. The name depends on the path, so that the
   * profile replaces neither the package's nor that of another copy of Berm.
   */
  static AppArmorProfile ofThisProgram(HostEnvironment host) {
    FilePath program =
        NativeFiles.areInstalled()
            ? ofPackage(host).program
            : ResolvedPath.real(FilePath.of("/proc/self/exe"));
    String digest = Sha256.hex(OsText.encode(program.toString()));
    return new AppArmorProfile("berm-" + digest.substring(0, 8), program);
  }

  public List<String> lines() {
    return List.of(
        "abi <abi/4.0>,",
        "profile " + name + " \"" + attachment() + "\" flags=(unconfined) {",
        "  userns,",
        "}");
  }

  /** The path as a pattern. A byte that AppArmor could take for syntax matches any one byte. */
  private String attachment() {
    StringBuilder pattern = new StringBuilder();
    for (byte b : OsText.encode(program.toString())) {
      pattern.append(b < ' ' || b > '~' || "\"\\*[]{}^@".indexOf(b) >= 0 ? '?' : (char) b);
    }
    return pattern.toString();
  }

  /** One line for a shell, which saves the profile where each boot loads it, and loads it now. */
  String installCommand() {
    String file = "/etc/apparmor.d/" + name;
    return "printf '%s\\n' "
        + TerminalEscaper.command(lines())
        + (" | sudo tee " + file + " && sudo apparmor_parser -r " + file);
  }
}
