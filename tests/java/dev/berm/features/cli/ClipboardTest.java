package dev.berm.features.cli;

import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.TmuxSession;
import org.junit.jupiter.api.Test;

/** The clipboard of a real terminal, which is tmux's buffer. */
@OneUser
class ClipboardTest extends KernelFixture {
  @Test
  void aCommandSetsAndReadsItOnlyWithTheGrant() throws Exception {
    write(
        "clip",
        """
        #!/bin/bash
        stty -echo
        printf '\\e]52;c;?\\a\\e[6n'
        IFS= read -rd R answer
        printf '\\e]5'; sleep 0.05; printf '2;c;%s\\a' "$(printf "$1" | base64)"
        stty echo
        echo "$1 read [$(grep -oP '52;c?;\\K[\\w=]+' <<<"$answer" | base64 -d)]"
        """);
    write("grant.toml", "terminal.clipboard = true\n");
    TmuxSession session = closing(new TmuxSession(this));
    session.enter("tmux set -s set-clipboard on; tmux set-buffer mine; ./clip outside");
    session.awaitLine("outside read \\[mine]");

    session.enter("berm run ./clip run").awaitLine("run read \\[]");
    session
        .awaitLine("berm: refused the use of your clipboard; allow it with --clipboard")
        .awaitPrompt();
    session.enter("berm up box; berm exec box ./clip exec; berm down box");
    session
        .awaitLine("exec read \\[]")
        .awaitLine(".*allow it with: berm up --clipboard")
        .awaitPrompt();

    session
        .enter("berm run --clipboard ./clip flag")
        .awaitLine("flag read \\[outside]")
        .awaitPrompt();
    session.enter(
        "berm up box --policy grant.toml; berm exec box ./clip key; berm down box; tmux show-buffer; echo .");
    session.awaitLine("key read \\[flag]").awaitLine("key\\.");
  }
}
