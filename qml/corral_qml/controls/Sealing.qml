import QtQuick
import QtQuick.Layouts
import ".."

// Asks how the vault is to be sealed: by a new passphrase, or by the system's keyring.
ColumnLayout {
    id: sealing

    property bool keyringOffered: false
    property alias keyringText: keyring.text
    readonly property bool byKeyring: keyringOffered && keyring.checked
    property alias passphrase: first.text
    property alias repeated: second.text
    signal submitted

    function take(): void {
        first.take();
    }

    spacing: Theme.l

    Field {
        id: first
        label: qsTr("New passphrase")
        hint: qsTr("At least 8 characters. Several unrelated words make a good one.")
        secret: true
        enabled: !sealing.byKeyring
        onSubmitted: second.take()
    }
    Field {
        id: second
        label: qsTr("Repeat it")
        secret: true
        enabled: !sealing.byKeyring
        onSubmitted: sealing.submitted()
    }
    Check {
        id: keyring
        visible: sealing.keyringOffered
        text: qsTr("Use the system keyring instead. Whoever is logged in as you can then approve payments.")
    }
}
