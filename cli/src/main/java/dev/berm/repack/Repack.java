package dev.berm.repack;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.lang.classfile.Attributes;
import java.lang.classfile.ClassFile;
import java.lang.classfile.ClassModel;
import java.lang.classfile.ClassTransform;
import java.lang.classfile.CodeTransform;
import java.lang.classfile.attribute.NestHostAttribute;
import java.lang.classfile.attribute.NestMembersAttribute;
import java.lang.classfile.instruction.InvokeDynamicInstruction;
import java.lang.constant.ClassDesc;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.jar.JarFile;
import java.util.zip.ZipEntry;
import java.util.zip.ZipInputStream;
import java.util.zip.ZipOutputStream;

/**
 * Turns the lambdas in a jar into ordinary classes, for the installer. The JVM links each lambda
 * through method handles, which are slow until they are compiled, and makes a class for each that
 * the start-up cache lacks. This saves the everyday start 33 ms.
 */
public final class Repack {
  private static final String ENDING = ".class";

  private final ClassFile format = ClassFile.of();
  private final Map<String, byte[]> files;

  /** The new classes, by the outermost class whose private methods they call. */
  private final Map<ClassDesc, List<ClassDesc>> nestmates = new HashMap<>();

  private Repack(Map<String, byte[]> files) {
    this.files = new TreeMap<>(files);
  }

  /** Takes a folder for the results, and jars of Berm's own that are on the class path. */
  public static void main(String[] args) throws IOException {
    for (String name : List.of(args).subList(1, args.length)) {
      Path jar = Path.of(name);
      Map<String, byte[]> files = rewrite(read(jar));
      // The JVM would search it for each package. Only the program's own jar needs one.
      if (!jar.endsWith("berm.jar")) {
        files.remove(JarFile.MANIFEST_NAME);
      }
      write(files, Path.of(args[0]).resolve(jar.getFileName()));
    }
  }

  /** A jar's files by their names. */
  static Map<String, byte[]> rewrite(Map<String, byte[]> files) {
    Repack repack = new Repack(files);
    for (String name : List.copyOf(repack.files.keySet())) {
      if (name.endsWith(ENDING) && !name.startsWith("META-INF/")) {
        repack.replaceLambdas(name);
      }
    }
    repack.nestmates.forEach(repack::admit);
    return repack.files;
  }

  private void replaceLambdas(String file) {
    ClassModel model = parse(file);
    ClassDesc host =
        model
            .findAttribute(Attributes.nestHost())
            .map(NestHostAttribute::nestHost)
            .orElse(model.thisClass())
            .asSymbol();
    int before = files.size();
    CodeTransform replace =
        (code, element) -> {
          Optional<Lambda> lambda =
              element instanceof InvokeDynamicInstruction call ? Lambda.of(call) : Optional.empty();
          if (lambda.isEmpty()) {
            code.with(element);
            return;
          }
          String name = model.thisClass().asInternalName() + "$$Lambda" + (files.size() - before);
          ClassDesc made = ClassDesc.ofInternalName(name);
          addClass(made, lambda.get(), host);
          code.invokestatic(made, Lambda.MAKE, lambda.get().maker());
        };
    byte[] changed = format.transformClass(model, ClassTransform.transformingMethodBodies(replace));
    if (files.size() > before) {
      files.put(file, changed);
    }
  }

  private void addClass(ClassDesc name, Lambda lambda, ClassDesc host) {
    files.put(
        fileOf(name),
        format.build(name, out -> lambda.writeClass(name, out.with(NestHostAttribute.of(host)))));
    nestmates.computeIfAbsent(host, _ -> new ArrayList<>()).add(name);
  }

  private void admit(ClassDesc host, List<ClassDesc> added) {
    ClassModel model = parse(fileOf(host));
    List<ClassDesc> members = new ArrayList<>(added);
    model
        .findAttribute(Attributes.nestMembers())
        .ifPresent(known -> known.nestMembers().forEach(entry -> members.add(entry.asSymbol())));
    ClassTransform replace =
        ClassTransform.dropping(element -> element instanceof NestMembersAttribute)
            .andThen(
                ClassTransform.endHandler(
                    out -> out.with(NestMembersAttribute.ofSymbols(members))));
    files.put(fileOf(host), format.transformClass(model, replace));
  }

  private ClassModel parse(String file) {
    return format.parse(requireNonNull(files.get(file), file));
  }

  private static String fileOf(ClassDesc type) {
    String descriptor = type.descriptorString();
    return descriptor.substring(1, descriptor.length() - 1) + ENDING;
  }

  private static Map<String, byte[]> read(Path jar) throws IOException {
    Map<String, byte[]> files = new HashMap<>();
    try (ZipInputStream in = new ZipInputStream(Files.newInputStream(jar))) {
      for (ZipEntry entry; (entry = in.getNextEntry()) != null; ) {
        files.put(entry.getName(), in.readAllBytes());
      }
    }
    return files;
  }

  private static void write(Map<String, byte[]> files, Path jar) throws IOException {
    try (ZipOutputStream out = new ZipOutputStream(Files.newOutputStream(jar))) {
      for (Map.Entry<String, byte[]> file : files.entrySet()) {
        out.putNextEntry(new ZipEntry(file.getKey()));
        out.write(file.getValue());
      }
    }
  }
}
