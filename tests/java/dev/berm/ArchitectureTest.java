package dev.berm;

import static com.tngtech.archunit.base.DescribedPredicate.describe;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.fields;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.methods;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaModifier;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
  private static final JavaClasses BERM =
      new ClassFileImporter()
          .withImportOption(new ImportOption.DoNotIncludeTests())
          .withImportOption(location -> !location.contains("/bench/"))
          .importPackages("dev.berm");

  @Test
  void packagesDependOneWay() {
    slices().matching("dev.berm.(*)..").should().beFreeOfCycles().check(BERM);
  }

  @Test
  void heldChangesKnowNothingOfApplying() {
    noClasses()
        .that()
        .resideInAPackage("..workspace.overlay")
        .should()
        .dependOnClassesThat()
        .resideInAPackage("..workspace.apply")
        .check(BERM);
  }

  @Test
  void theCoreNeedsOnlyJavaBase() {
    Set<String> base = Object.class.getModule().getPackages();
    classes()
        .that()
        .resideInAPackage("dev.berm.core..")
        .should()
        .onlyDependOnClassesThat(
            describe(
                "are in the core or in java.base",
                type ->
                    base.contains(type.getBaseComponentType().getPackageName())
                        || type.getBaseComponentType()
                            .getName()
                            .matches("dev\\.berm\\.(core\\..*|BermException)|org\\.jspecify\\..*")))
        .check(BERM);
    slices().matching("dev.berm.core.(*)").should().beFreeOfCycles().check(BERM);
  }

  @Test
  void theCoreReadsInAnAfternoon() throws IOException {
    long lines = 0;
    try (Stream<Path> files = Files.walk(Path.of("core/src/main/java"))) {
      for (Path file : files.filter(Files::isRegularFile).toList()) {
        lines += Files.readAllLines(file).size();
      }
    }
    assertThat(lines).isBetween(1L, 8000L);
  }

  @Test
  void backendsKnowNoPolicy() {
    noClasses()
        .that()
        .resideInAPackage("dev.berm.backend..")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("dev.berm.policy..", "dev.berm.config")
        .check(BERM);
  }

  @Test
  void thePolicyAndThePlanKnowNoBackend() {
    noClasses()
        .that()
        .resideInAnyPackage("..config", "..policy..", "..core.plan")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("..backend..", "..network..", "..session..", "..cli..")
        .check(BERM);
  }

  @Test
  void nativeAccessStaysInOnePackage() {
    noClasses()
        .that()
        .resideOutsideOfPackage("dev.berm.core.os")
        .should()
        .dependOnClassesThat()
        .resideInAPackage("java.lang.foreign")
        .check(BERM);
    methods()
        .that()
        .haveModifier(JavaModifier.NATIVE)
        .should()
        .beDeclaredIn("dev.berm.core.os.Native")
        .check(BERM);
  }

  @Test
  void theFrontEndsReachSandboxesAndChangesThroughThePublicApi() {
    noClasses()
        .that()
        .resideInAnyPackage("dev.berm.cli.ui", "dev.berm.cli.mcp")
        .or()
        .haveNameMatching(".*command\\.(Run|Mcp|Ask|AllowDeny)Command")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage(
            "dev.berm.session..",
            "dev.berm.tools",
            "dev.berm.backend..",
            "dev.berm.workspace.overlay",
            "dev.berm.workspace.apply",
            "dev.berm.core.linux",
            "dev.berm.core.gateway",
            "dev.berm.network")
        .check(BERM);
  }

  /** Its repositories and stores would run git, obey settings and follow links. */
  @Test
  void onlyJgitsAlgorithmsAreUsed() {
    noClasses()
        .should()
        .dependOnClassesThat()
        .haveNameMatching(
            "org\\.eclipse\\.jgit\\.(.*\\.file\\..*|(api|transport)\\..*|.*\\.(Repository|FS|SystemReader))")
        .check(BERM);
  }

  @Test
  void noStaticFieldChanges() {
    fields().that().areStatic().should().beFinal().check(BERM);
  }
}
