"""A mock of mhttpd, the web server of MIDAS, which answers as release 2020-03 does; and a client of either."""

import hashlib
import json
import re
import ssl
import threading
import time
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = Any
SUCCESS, NO_KEY, KEY_EXISTS, RESET = 1, 312, 311, 1004
STOPPED, RUNNING = 1, 3
PERIODIC = 4


class Client:
    def __init__(self, url: str) -> None:
        self.url = url

    def call(self, method: str, params: object) -> Json:
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode()
        request = urllib.request.Request(f"{self.url}/?mjsonrpc", body, {"Content-Type": "application/json"})
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=10) as response:
            return json.load(response)["result"]

    def value(self, path: str) -> Json:
        return self.call("db_get_values", {"paths": [path]})["data"][0]

    def variable(self, name: str) -> Json:
        return self.value(f"/Equipment/Thresher/Variables/{name}")

    def alarms(self) -> dict[str, Any]:
        return dict(self.call("get_alarms", {})["alarms"])

    def log(self) -> str:
        return str(self.call("cm_msg_retrieve", {"min_messages": 100})["messages"])


class Mock(Client):
    """With `tls`, a certificate's file and its key's, it also wants the password `right` of the user `crew`."""

    def __init__(self, address: str, tls: tuple[str, str] | None = None) -> None:
        super().__init__(f"{'https' if tls else 'http'}://{address}")
        self.odb: dict[str, Any] = {"/Runinfo/State": STOPPED, "/Runinfo/Run number": 0}
        self.raised: dict[str, Any] = {}
        self.messages: list[str] = []
        self.delay_seconds = 0
        mock = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                time.sleep(mock.delay_seconds)
                # With these capitals, or the real one answers 415.
                assert self.path == "/?mjsonrpc" and ("Content-Type", "application/json") in self.headers.items()
                body = b""
                if tls and not is_authorised(self.headers.get("Authorization", "")):
                    self.send_response(401)
                    self.send_header("WWW-Authenticate", 'Digest qop="auth", realm="daq", nonce="1798786400"')
                else:
                    self.send_response(200)
                    body = json.dumps({"result": mock.call(request["method"], request["params"])}).encode()
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_: object) -> None:
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", int(address.split(":")[1])), Handler)
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*tls)
            self.server.socket = context.wrap_socket(self.server.socket, server_side=True)
        threading.Thread(target=self.server.serve_forever, daemon=True).start()

    def close(self) -> None:
        self.server.shutdown()
        self.server.server_close()

    def check_periodic_alarms(self) -> None:
        """The real one does this every 11 s."""
        for path in [path for path, value in self.odb.copy().items() if path.endswith("/Type") and value == PERIODIC]:
            folder = path.removesuffix("/Type")
            active, interval, last = (
                self.odb[f"{folder}/{key}"] for key in ("Active", "Check interval", "Checked last")
            )
            if active and 0 < interval < time.time() - last:
                self.odb[f"{folder}/Checked last"] = time.time()
                if last:
                    self.raised[folder.removeprefix("/Alarms/Alarms/")] = {"class": self.odb[f"{folder}/Alarm Class"]}

    def call(self, method: str, params: Json) -> Json:
        match method:
            case "db_create":
                status = [KEY_EXISTS if key["path"] in self.odb else SUCCESS for key in params]
                self.odb |= {key["path"]: self.odb.get(key["path"], 0) for key in params}
                return {"status": status}
            case "db_paste":
                pasted = dict(zip(params["paths"], params["values"], strict=True))
                self.odb |= {path: value for path, value in pasted.items() if path in self.odb}
                return {"status": [SUCCESS if path in self.odb else NO_KEY for path in pasted]}
            case "db_get_values":
                return {"data": [self.odb.get(path) for path in params["paths"]]}
            case "al_trigger_alarm":
                assert params["class"] in ("Alarm", "Warning") and params["type"] == 1 and "condition" in params
                self.raised[params["name"][:31]] = {"class": params["class"], "message": params["message"][:79]}
            case "al_reset_alarm":
                return {"status": [RESET if self.raised.pop(name, None) else SUCCESS for name in params["alarms"]]}
            case "get_alarms":
                self.check_periodic_alarms()
                return {"alarms": dict(self.raised)}
            case "cm_msg1":
                self.messages.append(params["message"][:215])
            case "cm_msg_retrieve":
                return {"messages": "\n".join(self.messages)}
            case "cm_transition":
                is_start = params["transition"] == "TR_START"
                self.odb["/Runinfo/State"] = RUNNING if is_start else STOPPED
                self.odb["/Runinfo/Run number"] += is_start
            case _:
                raise AssertionError(method)
        return {"status": SUCCESS}


def is_authorised(header: str) -> bool:
    def md5(*parts: str) -> str:
        return hashlib.md5(":".join(parts).encode()).hexdigest()

    given = dict(re.findall(r'(\w+)="?([^",]*)', header))
    middle = [given.get(name, "") for name in ("nonce", "nc", "cnonce", "qop")]
    return given.get("response") == md5(md5("crew", "daq", "right"), *middle, md5("POST", "/?mjsonrpc"))
