"""Serves E2B's code interpreter SDK inside a sandbox, with a Jupyter kernel for each context.

Usage: python3 - PORT HOME. It prints a line once the port is open, and nothing after that.
"""

import asyncio
import errno
import json
import os
import queue
import re
import sys
import time
import uuid

from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from tornado import web

PORT, HOME = int(sys.argv[1]), sys.argv[2]
FORMATS = {
    "text/plain": "text",
    "text/html": "html",
    "text/markdown": "markdown",
    "text/latex": "latex",
    "image/svg+xml": "svg",
    "image/png": "png",
    "image/jpeg": "jpeg",
    "application/pdf": "pdf",
    "application/json": "json",
    "application/javascript": "javascript",
}
ALIASES = {"js": "javascript", "ts": "typescript"}

# Sets variables in a Python kernel, and has IPython restore them after the next cell.
SET_VARIABLES = """
import os, IPython
events, before = IPython.get_ipython().events, {name: os.environ.get(name) for name in variables}
def restore(_):
    events.unregister("post_run_cell", restore)
    for name, value in before.items():
        os.environ.pop(name, None) if value is None else os.environ.update({name: value})
events.register("post_run_cell", restore)
os.environ.update(variables)
"""

contexts, defaults = {}, {}


class Refusal(web.HTTPError):
    def __init__(self, status, message):
        super().__init__(status)
        self.message = message


def language_of(request):
    name = (request.get("language") or "python").strip().lower()
    return ALIASES.get(name, name)


def kernel_name(language):
    for name, found in KernelSpecManager().get_all_specs().items():
        if found["spec"]["language"].lower() == language:
            return name
    raise Refusal(501, f"the sandbox has no Jupyter kernel for {language}; install one")


def event_of(kind, content):
    """A kernel's message in E2B's form, or None."""
    if kind == "stream":
        return {"type": content["name"], "text": content["text"], "timestamp": time.time_ns()}
    if kind == "execute_input":
        return {"type": "number_of_executions", "execution_count": content["execution_count"]}
    if kind == "error":
        traceback = re.sub(r"\x1b\[[0-9;]*m", "", "\n".join(content["traceback"]))
        return error(content["ename"], content["evalue"], traceback)
    if kind not in ("execute_result", "display_data"):
        return None
    extra = dict(content["data"])
    result = {name: extra.pop(mime) for mime, name in FORMATS.items() if mime in extra}
    if re.fullmatch(r"""(['"]).*\1""", result.get("text", ""), re.DOTALL):
        result["text"] = result["text"][1:-1]  # E2B shows a string without its quotes
    return {"type": "result", "is_main_result": kind == "execute_result", "extra": extra, **result}


def error(name, value, traceback=""):
    return {"type": "error", "name": name, "value": value, "traceback": traceback}


class Context:
    """Its kernel starts with the first cell, and again after a restart or a crash."""

    def __init__(self, language, cwd):
        if not os.path.isdir(cwd):
            raise Refusal(400, f"cannot start a context in {cwd}: no such folder; make it first")
        self.info = {"id": str(uuid.uuid4()), "language": language, "cwd": cwd}
        self.name = kernel_name(language)
        self.turn = asyncio.Lock()
        self.kernel = self.client = None
        contexts[self.info["id"]] = self

    async def start(self):
        kernel = self.kernel
        if kernel and await kernel.is_alive():
            return kernel
        await self.stop()
        if self.client:
            self.client.stop_channels()
        kernel = AsyncKernelManager(kernel_name=self.name)
        await kernel.start_kernel(cwd=self.info["cwd"])
        self.kernel, self.client = kernel, kernel.client()
        self.client.start_channels(hb=False)
        await self.client.wait_for_ready()
        return kernel

    async def stop(self):
        kernel, self.kernel = self.kernel, None
        if kernel:
            await kernel.shutdown_kernel(now=True)

    async def run(self, code, variables, reply):
        kernel = await self.start()
        client = self.client
        if reply.abandoned:
            return
        if variables:
            setting = f"exec({SET_VARIABLES!r}, {{'variables': {variables!r}}})"
            client.execute(setting, silent=True, stop_on_error=False)
        cell = client.execute(code, allow_stdin=False, stop_on_error=False)
        running = False
        while True:
            if running and reply.abandoned and kernel is self.kernel:
                running = False
                await kernel.interrupt_kernel()
            try:
                message = await client.get_iopub_msg(timeout=0.2)
            except queue.Empty:
                if kernel is self.kernel and await kernel.is_alive():
                    continue
                raise RuntimeError("the kernel was restarted, exited or ran out of memory")
            if message["parent_header"].get("msg_id") != cell:
                continue
            if message["content"].get("execution_state") == "idle":
                break
            running |= message["msg_type"] == "execute_input"
            await reply.send(event_of(message["msg_type"], message["content"]))
        while await client.shell_channel.msg_ready():  # unread replies would pile up
            await client.get_shell_msg()


def find(context_id):
    if context_id not in contexts:
        raise Refusal(404, f"context {context_id} was not found")
    return contexts[context_id]


class Route(web.RequestHandler):
    def prepare(self):
        try:
            self.body = dict(json.loads(self.request.body or "{}"))
        except (TypeError, ValueError):
            raise Refusal(400, "the body is not one JSON object; send one")

    def write_error(self, status, exc_info=(None, None), **_):
        self.finish({"code": status, "message": getattr(exc_info[1], "message", str(exc_info[1]))})


class Execute(Route):
    abandoned = False

    def on_connection_close(self):
        """The SDK's timeout only closes the connection."""
        self.abandoned = True

    def context(self):
        if self.body.get("context_id"):
            return find(self.body["context_id"])
        language = language_of(self.body)
        if defaults.get(language) not in contexts:
            defaults[language] = Context(language, HOME).info["id"]
        return contexts[defaults[language]]

    async def send(self, event):
        if event and not self.abandoned:
            self.write(json.dumps(event) + "\n")
            await asyncio.gather(self.flush(), return_exceptions=True)

    async def keep_alive(self):
        """Berm's proxy learns only from a failed write that the client has gone."""
        while True:
            await self.send({"type": "keepalive"})
            await asyncio.sleep(0.5)

    async def post(self):
        context, code = self.context(), self.body.get("code")
        variables = self.body.get("env_vars")
        if not isinstance(code, str):
            raise Refusal(400, '"code" must be a string')
        if variables and context.info["language"] != "python":
            raise Refusal(501, "a cell's envs work only in Python; give them to the sandbox")
        self.set_header("Content-Type", "application/json")
        keepalives = asyncio.create_task(self.keep_alive())
        try:
            async with context.turn:
                await context.run(code, variables, self)
        except (OSError, RuntimeError) as failure:
            await self.send(error("KernelError", f"{failure}; the next call starts a new kernel"))
        finally:
            keepalives.cancel()
        await self.send({"type": "end_of_execution"})


class Contexts(Route):
    def get(self):
        self.set_header("Content-Type", "application/json")
        self.write(json.dumps([context.info for context in contexts.values()]))

    def post(self):
        cwd = os.path.join(HOME, self.body.get("cwd") or HOME)
        self.write(Context(language_of(self.body), cwd).info)


class Remove(Route):
    async def delete(self, context_id):
        context = find(context_id)
        del contexts[context_id]
        await context.stop()
        async with context.turn:
            await context.stop()  # a cell that was waiting has started another kernel
            if context.client:
                context.client.stop_channels()


class Restart(Route):
    async def post(self, context_id):
        await find(context_id).stop()


async def main():
    routes = [
        ("/execute", Execute),
        ("/contexts", Contexts),
        ("/contexts/([^/]+)", Remove),
        ("/contexts/([^/]+)/restart", Restart),
    ]
    try:
        # Berm authorises each connection for one request.
        web.Application(routes).listen(PORT, "127.0.0.1", no_keep_alive=True)
    except OSError as failure:
        if failure.errno != errno.EADDRINUSE:  # else the sandbox runs a server of its own
            raise
        print("taken")
        return
    print("listening", flush=True)
    for output in (1, 2):  # nobody reads these pipes any more
        os.dup2(os.open(os.devnull, os.O_WRONLY), output)
    await asyncio.Event().wait()


asyncio.run(main())
