import QtQuick
import QtQuick.Layouts
import ".."
import "../controls"

// A bar and not a wall: requests can still be seen, denied and frozen behind it.
Rectangle {
    id: bar

    required property var vm
    readonly property var view: vm.view

    function unlock(): void {
        vm.unlock(passphrase.text);
        passphrase.clear();
    }

    implicitHeight: column.implicitHeight + 2 * Theme.m
    color: Qt.tint(Theme.surface, Theme.wash(Theme.accent))
    // After the page has taken the keyboard for itself.
    Component.onCompleted: Qt.callLater(() => (passphrase.visible ? passphrase : button).forceActiveFocus())

    ColumnLayout {
        id: column
        x: 20
        y: Theme.m
        width: bar.width - 2 * x
        spacing: Theme.s

        RowLayout {
            spacing: Theme.s

            Icon {
                Layout.rightMargin: Theme.xs
                name: "lock"
                size: 20
                color: Theme.accent
            }
            ColumnLayout {
                spacing: 2

                Plain {
                    text: qsTr("Corral is locked")
                    strong: true
                }
                Paragraph {
                    text: bar.view.lockHint
                    size: Theme.small
                }
            }
            Input {
                id: passphrase
                Layout.preferredWidth: 190
                visible: !bar.view.byKeyring
                secret: true
                placeholderText: qsTr("Passphrase")
                Accessible.name: qsTr("Passphrase")
                onSubmitted: bar.unlock()
            }
            ActionButton {
                id: button
                text: qsTr("Unlock")
                filled: true
                busy: bar.view.busy
                onClicked: bar.unlock()
            }
            ActionButton {
                text: qsTr("Can't unlock?")
                flat: true
                tone: "accent"
                onClicked: bar.vm.reseal()
            }
        }
        TaskStatus {
            view: bar.view
        }
    }
    Divider {
        anchors.bottom: parent.bottom
        width: bar.width
    }
}
