import QtQuick
import QtQuick.Templates as T
import "controls"

Window {
    id: window

    required property var shell
    readonly property var view: shell.view

    function showScreen(): void {
        stage.setSource(view.firstRun ? "pages/welcome/WelcomePage.qml" : "shell/Frame.qml", { vm: view.firstRun ? shell.page("welcome") : shell });
    }

    // Focus goes back to what opened a dialog, where a stray Space would open it again.
    function leaveDanger(): void {
        const start = activeFocusItem;
        if (dialog.item || !(start as Pressable)?.dangerous)
            return;
        let item = start.nextItemInFocusChain(false);
        while (item !== start && (item as Pressable)?.dangerous)
            item = item.nextItemInFocusChain(false);
        item.forceActiveFocus(Qt.BacktabFocusReason);
    }

    width: 1240
    height: 820
    minimumWidth: 960
    minimumHeight: 600
    title: view.demo ? qsTr("Corral demo (play money)") : "Corral"
    color: Theme.canvas

    Component.onCompleted: {
        Theme.choice = Qt.binding(() => view.theme);
        Theme.mono = view.mono;
        showScreen();
    }

    Part {
        id: stage
        anchors.fill: parent
        focus: true
        // The one handler that sees Tab: the key itself never leaves the item that has the focus.
        Keys.onShortcutOverride: event => {
            if (event.key === Qt.Key_Tab || event.key === Qt.Key_Backtab)
                Theme.tabbed = true;
        }
    }
    Part {
        id: dialog
        onLoaded: (item as T.Popup).open()
    }
    Connections {
        target: window.shell

        function onScreenChanged(): void {
            window.showScreen();
        }
        function onDialogChanged(source: string, vm: var): void {
            (dialog.item as T.Popup)?.close();
            dialog.setSource(source, source ? { vm } : {});
            Qt.callLater(window.leaveDanger);
        }
        function onAnnounced(text: string): void {
            stage.Accessible.announce(text);
        }
    }
    Shortcut {
        sequences: [StandardKey.Quit]
        onActivated: Qt.quit()
    }
}
