package dev.berm.session.remedy;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class NamedPortsTest {
  private final NamedPorts ports = new NamedPorts("db.test");

  private static SandboxProcess process(String line, String... variables) {
    return new SandboxProcess(List.of(line.split(" ")), List.of(variables));
  }

  @Test
  void aPortIsReadFromTheUsualSpellings() {
    for (String text :
        List.of(
            "DB.test:5432",
            "postgres://me:pw@db.test/app",
            "postgresql+psycopg://db.test",
            "jdbc:postgresql://db.test/app",
            "connect(('db.test', 5432))",
            "</dev/tcp/db.test/5432",
            "host=db.test port=5432",
            "{port: 5432, host: \"db.test\"}")) {
      assertThat(ports.inText(text)).as(text).containsExactly(5432);
    }
    assertThat(ports.inText("https://db.test/5432")).containsExactly(443);
  }

  @Test
  void anotherNameOrAnImpossiblePortSaysNothing() {
    assertThat(ports.inText("my.db.test:1 db.test.org:2 db.tests:3 db.test:99999 db.test in 2024"))
        .isEmpty();
  }

  @Test
  void aClientsOptionsBeatItsDefaultAndTheEnvironment() {
    assertThat(ports.ofProcesses(List.of(process("/usr/bin/psql -h db.test"))))
        .containsExactly(5432);
    assertThat(ports.ofProcesses(List.of(process("psql -p 6000 -h db.test", "URL=db.test:1"))))
        .containsExactly(6000);
    assertThat(ports.ofProcesses(List.of(process("nc -z db.test 25")))).containsExactly(25);
    assertThat(ports.ofProcesses(List.of(process("psql", "PGHOST=db.test")))).containsExactly(5432);
  }

  @Test
  void sshsOptionsEndAtTheRemoteCommand() {
    assertThat(SshCall.of(process("ssh -o SendEnv=A -4p 2222 git@db.test tool -p 1 -i x")))
        .contains(new SshCall("git@db.test", Optional.of("2222"), false));
    assertThat(SshCall.of(process("ssh db.test -oPort=23 -i key")))
        .contains(new SshCall("db.test", Optional.of("23"), true));
    assertThat(SshCall.of(process("ssh -p"))).isEmpty();
  }
}
