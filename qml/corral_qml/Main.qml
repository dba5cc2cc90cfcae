import QtQuick
import "controls"

Window {
    id: window

    required property var shell
    readonly property var view: shell.view

    function showScreen(): void {
        stage.setSource(view.firstRun ? "pages/welcome/WelcomePage.qml" : "shell/Frame.qml", { vm: view.firstRun ? shell.page("welcome") : shell });
    }

    width: 1240
    height: 820
    minimumWidth: 960
    minimumHeight: 600
    title: view.demo ? "Corral demo (play money)" : "Corral"
    color: Theme.canvas

    Component.onCompleted: {
        Theme.choice = Qt.binding(() => view.theme);
        Theme.highContrast = Qt.binding(() => view.highContrast);
        Theme.still = Qt.binding(() => view.still);
        Theme.mono = view.mono;
        showScreen();
        show();
    }

    Loader {
        id: stage
        anchors.fill: parent
        focus: true
        onStatusChanged: if (status === Loader.Error) window.shell.broken()
    }
    Loader {
        id: dialog
        onLoaded: (item as Sheet).open()
        onStatusChanged: if (status === Loader.Error) window.shell.broken()
    }
    Connections {
        target: window.shell

        function onScreenChanged(): void {
            window.showScreen();
        }
        function onDialogChanged(source: string, vm: var): void {
            (dialog.item as Sheet)?.close();
            dialog.setSource(source, source ? { vm } : {});
        }
        function onAnnounced(text: string): void {
            stage.Accessible.announce(text);
        }
    }
    Shortcut {
        sequences: [StandardKey.Quit]
        onActivated: window.close()
    }
}
