package dev.berm.repack;

import static java.lang.classfile.ClassFile.ACC_FINAL;
import static java.lang.classfile.ClassFile.ACC_PRIVATE;
import static java.lang.classfile.ClassFile.ACC_PUBLIC;
import static java.lang.classfile.ClassFile.ACC_STATIC;
import static java.lang.classfile.ClassFile.ACC_SYNTHETIC;
import static java.lang.constant.ConstantDescs.CD_Object;
import static java.lang.constant.ConstantDescs.INIT_NAME;
import static java.lang.constant.ConstantDescs.MTD_void;

import java.lang.classfile.ClassBuilder;
import java.lang.classfile.CodeBuilder;
import java.lang.classfile.TypeKind;
import java.lang.classfile.instruction.InvokeDynamicInstruction;
import java.lang.constant.ClassDesc;
import java.lang.constant.ConstantDesc;
import java.lang.constant.DirectMethodHandleDesc;
import java.lang.constant.MethodTypeDesc;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * One lambda or method reference, and the ordinary class that can stand for it.
 *
 * @param maker takes the captured values, and returns the interface
 * @param method the name of the interface's method
 * @param erased that method's type as the interface declares it
 * @param exact its type with the type arguments filled in
 * @param target what it calls
 */
record Lambda(
    MethodTypeDesc maker,
    String method,
    MethodTypeDesc erased,
    MethodTypeDesc exact,
    DirectMethodHandleDesc target) {
  /** The class's static method of the type {@link #maker}. */
  static final String MAKE = "make$";

  /** Empty for any other dynamic call, and for a lambda that would need boxing or widening. */
  static Optional<Lambda> of(InvokeDynamicInstruction call) {
    DirectMethodHandleDesc bootstrap = call.bootstrapMethod();
    if (!bootstrap.owner().descriptorString().equals("Ljava/lang/invoke/LambdaMetafactory;")
        || !bootstrap.methodName().equals("metafactory")) {
      return Optional.empty();
    }
    List<ConstantDesc> given = call.bootstrapArgs();
    return Optional.of(
            new Lambda(
                call.typeSymbol(),
                call.name().stringValue(),
                (MethodTypeDesc) given.get(0),
                (MethodTypeDesc) given.get(2),
                (DirectMethodHandleDesc) given.get(1)))
        .filter(Lambda::needsOnlyCasts);
  }

  private boolean needsOnlyCasts() {
    List<ClassDesc> passed = new ArrayList<>(maker.parameterList());
    passed.addAll(exact.parameterList());
    MethodTypeDesc called = target.invocationType();
    for (int i = 0; i < passed.size(); i++) {
      if (TypeKind.from(passed.get(i)) != TypeKind.from(called.parameterType(i))) {
        return false;
      }
    }
    TypeKind result = TypeKind.from(erased.returnType());
    return result == TypeKind.VOID || result == TypeKind.from(called.returnType());
  }

  void writeClass(ClassDesc self, ClassBuilder out) {
    out.withFlags(ACC_FINAL | ACC_SYNTHETIC).withInterfaceSymbols(maker.returnType());
    for (int i = 0; i < maker.parameterCount(); i++) {
      out.withField("value" + i, maker.parameterType(i), ACC_PRIVATE | ACC_FINAL);
    }
    MethodTypeDesc constructor = maker.changeReturnType(MTD_void.returnType());
    out.withMethodBody(INIT_NAME, constructor, ACC_PRIVATE, code -> construct(self, code));
    out.withMethodBody(
        MAKE,
        maker,
        ACC_STATIC,
        code -> {
          code.new_(self).dup();
          for (int i = 0; i < maker.parameterCount(); i++) {
            load(maker, i, code);
          }
          code.invokespecial(self, INIT_NAME, constructor).areturn();
        });
    out.withMethodBody(method, erased, ACC_PUBLIC, code -> forward(self, code));
  }

  private void construct(ClassDesc self, CodeBuilder code) {
    code.aload(0).invokespecial(CD_Object, INIT_NAME, MTD_void);
    for (int i = 0; i < maker.parameterCount(); i++) {
      load(maker, i, code.aload(0)).putfield(self, "value" + i, maker.parameterType(i));
    }
    code.return_();
  }

  private void forward(ClassDesc self, CodeBuilder code) {
    if (target.kind() == DirectMethodHandleDesc.Kind.CONSTRUCTOR) {
      code.new_(target.owner()).dup();
    }
    for (int i = 0; i < maker.parameterCount(); i++) {
      code.aload(0).getfield(self, "value" + i, maker.parameterType(i));
    }
    for (int i = 0; i < erased.parameterCount(); i++) {
      cast(erased.parameterType(i), exact.parameterType(i), load(erased, i, code));
    }
    ClassDesc owner = target.owner();
    String name = target.methodName();
    MethodTypeDesc type = MethodTypeDesc.ofDescriptor(target.lookupDescriptor());
    // A nestmate calls a private method as it would any other.
    switch (target.kind()) {
      case STATIC, INTERFACE_STATIC ->
          code.invokestatic(owner, name, type, target.isOwnerInterface());
      case VIRTUAL, SPECIAL -> code.invokevirtual(owner, name, type);
      case INTERFACE_VIRTUAL, INTERFACE_SPECIAL -> code.invokeinterface(owner, name, type);
      default -> code.invokespecial(owner, INIT_NAME, type);
    }
    if (TypeKind.from(erased.returnType()) != TypeKind.VOID) {
      cast(target.invocationType().returnType(), erased.returnType(), code);
    }
    code.return_(TypeKind.from(erased.returnType()));
  }

  private static CodeBuilder load(MethodTypeDesc type, int parameter, CodeBuilder code) {
    return code.loadLocal(
        TypeKind.from(type.parameterType(parameter)), code.parameterSlot(parameter));
  }

  private static void cast(ClassDesc from, ClassDesc to, CodeBuilder code) {
    if (!from.equals(to) && !to.equals(CD_Object)) {
      code.checkcast(to);
    }
  }
}
