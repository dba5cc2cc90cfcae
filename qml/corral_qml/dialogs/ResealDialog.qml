import QtQuick
import "../controls"

Sheet {
    id: dialog

    title: view.watcher ? qsTr("Add your 24 words") : qsTr("Get back in with your 24 words")
    action: view.watcher ? qsTr("Add words") : qsTr("Restore access")
    onOpened: words.forceActiveFocus()
    onSubmitted: vm.submit(words.text, sealing.passphrase, sealing.repeated, sealing.byKeyring)

    Paragraph {
        text: dialog.view.watcher ? qsTr("This computer can then approve, and do all else. So can whoever gets hold of it and of its passphrase.") : qsTr("They replace a forgotten passphrase or a damaged vault. Your agents, wallets and history stay as they are.")
    }
    WordsInput {
        id: words
    }
    Sealing {
        id: sealing
        keyringOffered: dialog.view.keyring
        onSubmitted: dialog.submit()
    }
}
