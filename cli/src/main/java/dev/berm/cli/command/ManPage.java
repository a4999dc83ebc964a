package dev.berm.cli.command;

import dev.berm.cli.Main;

/** The man page, made of the commands' help. */
public final class ManPage {
  private ManPage() {}

  public static String text() {
    StringBuilder page =
        new StringBuilder(
            ".TH BERM 1 \"\" \"berm "
                + Main.version()
                + "\"\n.SH NAME\nberm \\- a sandbox for AI coding agents\n");
    page.append(".SH DESCRIPTION\n").append(verbatim(Subcommands.text("berm")));
    page.append(".SH POLICY OPTIONS\n").append(verbatim(Subcommands.text("options")));
    page.append(".SH COMMANDS\n");
    for (String name : Subcommands.NAMES) {
      page.append(".SS ")
          .append(name)
          .append('\n')
          .append(
              verbatim(
                  Subcommands.text(name)
                      .replace("{options}", "Options: those under POLICY OPTIONS, and:")));
    }
    return page.append(".SH FILES\n").append(verbatim(Subcommands.text("files"))).toString();
  }

  private static String verbatim(String text) {
    return ".nf\n"
        + text.replace("\\", "\\e")
            .replace("-", "\\-")
            .replace("'", "\\(aq")
            .replace("~", "\\(ti")
            .replaceAll("(?m)^\\.", "\\\\&.")
        + ".fi\n";
  }
}
