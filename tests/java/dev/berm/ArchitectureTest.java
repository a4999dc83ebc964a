package dev.berm;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.fields;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.methods;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaModifier;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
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
